"""What recall knows of English. Text in other languages is matched word for word."""

import re

_STOP_WORDS = """
a about above after again against all also am an and any anything are aren as at be because been
before being below between both but by can could couldn did didn do does doesn doing don during
each for from further had hadn has hasn have haven having he her here hers herself him himself his
how i if in into is isn it its itself just kind kinds many may me might more most much must my
myself no nor not of off on once only or other our ours ourselves out over please same shall she
should shouldn so some something such than that the their theirs them themselves then there these
they thing things this those through to too under until up us very was wasn we were weren what
when where which while who whom whose why will with would wouldn you your yours yourself
s t d m re ve ll
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

# A prompt of these words alone answers the agent, and asks nothing of the store.
_SMALL_TALK = """
ahead agreed awesome carry continue cool done fine go good great hello hey hi keep lgtm looks next
nice now ok okay perfect proceed right sounds sure thank thanks try well works yeah yep yes
"""
SMALL_TALK = " ".join(_SMALL_TALK.split())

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
