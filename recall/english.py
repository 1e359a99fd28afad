"""What recall knows of English. Text in other languages is matched word for word."""

import re

# A prompt of these words alone answers the agent, and asks nothing of the store.
_SMALL_TALK = """
ahead agreed awesome carry continue cool done fine go good great hello hey hi keep lgtm looks next
nice now ok okay perfect proceed right sounds sure thank thanks try well works yeah yep yes
"""
SMALL_TALK = " ".join(_SMALL_TALK.split())

# With small talk, these words only steer the agent: "commit this and push", "run the tests again".
STEERING = """
actually add all amend apply approve back branch build change check ci commit create delete diff
discard draft error fail finish first fix format git implement issue it last let lint look main make
master merge need new one open option plan pr pull push re rebase remove request resume retry revert
review run second see show ship squash stage start stash step still stop test undo update wait want
work yet
"""

_MONTHS = "january february march april may june july august september october november december"
MONTHS = tuple(_MONTHS.split())
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
WEEKDAYS = tuple(_WEEKDAYS.split())

ASKS_FOR_TIME = re.compile(
    r"^\W*(?:when|since when)\b|\bhow long\b|\b(?:what|which) (?:year|month|week|day|date|time)\b"
    r"|\bhow many (?:years|months|weeks|days|hours)\b",
    re.IGNORECASE,
)
TELLS_TIME = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|(?:19|20)\d\d"
    r"|(?:last|next|this|past|other) (?:night|morning|day|week|weekend|month|year|spring|summer"
    r"|autumn|fall|winter|mon|tues?|wed|thur?s?|fri|sat|sun)|days|weeks|months|years"
    rf"|{'|'.join(name for name in MONTHS + WEEKDAYS if name != 'may')})\b",
    re.IGNORECASE,
)
ASKS_FOR_SEVERAL = re.compile(
    r"\bhow (?:many|often)\b|\b(?:both|all|every|list|total)\b|\bwhat are\b"
    r"|^(?:what|where|who) ha(?:s|ve)\b"
    r"|\b(?:what|which) (?:\w+ ){0,3}?\w{2,}[^\Wsui]s (?:has|have|had|do|does|did|are|were)\b",
    re.IGNORECASE,
)
ASKS_FOR_LATEST = re.compile(
    r"\b(?:current(?:ly)?|latest|newest|most recent(?:ly)?|now(?:adays)?|still|these days)\b",
    re.IGNORECASE,
)
# "How do I" asks for advice, not for something that the asker said.
ABOUT_THE_USER = re.compile(
    r"\b(?:(?<!how do )(?<!can )(?<!should )i|my|me|mine|the user)\b", re.IGNORECASE
)
ABOUT_THE_AGENT = re.compile(
    r"\b(?:you (?:\w+ed|said|told|gave|made|wrote)|(?:did|have|had) you|the assistant"
    r"|our (?:\w+ )?(?:chat|conversation|discussion))\b",
    re.IGNORECASE,
)
