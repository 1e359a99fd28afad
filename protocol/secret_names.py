"""Finding a secret by the name before it, as in ``DB_PASS=…`` or "the password is …"."""

import re
from bisect import bisect
from collections.abc import Iterator
from functools import lru_cache

from .secret_values import (
    DIGEST,
    JUDGED_CHARACTERS,
    SHORTEST_TOKEN,
    Secret,
    Strength,
    is_description,
    is_made_up,
    rx,
    strength,
)

#: A text with none of these has no such name.
NAME_CUES = "pass pw psk secret token key cred auth salt pin sig cookie sess log"
#: The end of a name that may be a secret's. The patterns below then judge the name's words.
_KEYWORD = (
    r"(?:pass(?:w(?:or)?d|wort|phrase|code)?|pwd?|psk|secret|token|key|cred(?:ential)?s?|auth|salt|pin"
    r"|sig|cookie|sessionid|sessid)"
    r"(?:[_.-]?(?:base|value|data|string|prod|production|staging|live|b64|base64|hex|\d{1,2}))?(?![a-z\d])"
)
_PASSWORD_NAME = (
    r"(?:pass(?:w(?:or)?d|wort|phrase|code)|(?:^| |ssh|db|require|store|key)(?:pass|pwd?|psk))$"
)
_KEY_NAME = (
    r"secret$|(?:api|access|secret|private|account|master|signing|encryption|license|app|auth"
    r"|subscription|client|admin|service|role|shared) ?key$|(?:api|access|auth|bearer|bot"
    r"|refresh|secret|session|private|personal|deploy|admin) ?token$"
)
_OTHER_NAME = r"token$|(?:^| )(?:key|cred(?:ential)?s?|auth|salt|sig|cookie)$|sess(?:ion)?id$"
_HARMLESS_NAME = (
    r"(?:page|next|continuation|sync|cancell?ation|public|pub|publishable|primary|foreign|cache"
    r"|sort|partition|idempotency|host|ssh|gpg|object|row|issue|project) ?(?:token|key)$"
    r"|(?:^| )(?:first|second|single|one|two|multi|render|must|should|will|to|tests?) pass$"
)
_NAME_SUFFIX = (
    r" ?(?:base|value|data|string|prod|production|staging|live|b ?64|base ?64|hex|\d{1,2})$"
)
_CLOSERS = r"(?:\\?[\"'`](?!s )|[*_\]]){0,4}+"
_FILLER = r"(?: (?:for|of|to|on|in|at)(?: [\w@.'`/-]{1,40}){1,5}?| \([\w .-]{1,30}\))"
#: What may stand between a name and its value: ``=`` or ``:``, the end of a tag, a ``value`` field,
#: an argument list, a table's cell, words such as "is", or only a space.
_LINK = (
    rf"{_CLOSERS}(?:"
    rf"(?P<assigned>(?:: ?(?:str|string|String|&str))?[ \t]{{0,20}}"
    r"(?::=|=>|\?=|=(?![=~])|[:：](?!:)))"
    r"|(?P<tag>>(?=[^<\n]{1,200}</))"
    r"|(?P<paired>[\"']?,?\s{1,40}[\"']?value[\"']?[:=])"
    r"|(?P<argument>(?:\(|(?<=[\"']),) ?(?=[\"']))"
    r"|(?P<cell> {0,40}\|(?= {0,40}[^\s|]{1,200} {0,40}\|))"
    rf"|(?P<said>{_FILLER}?(?:(?:'s| is| was| are| should be| will be)(?: now| still| just)?"
    r"(?: (?:set|changed|reset) to)?:?| (?:to|[-–—→]|->)|:)(?=\s))"
    r"|(?P<beside>(?=[ \t])))"
    r"(?:\*\*|__)?+(?P<gap>[ \t]{0,40}+(?:\r?\n[ \t]{0,20}+(?:```\w{0,10}\n)?|\n\n```\w{0,10}\n)?)"
)
#: A value in quotes, or else a bare word.
_VALUE = (
    r"(?:[bru]?(?P<quote>\\?[\"']|`{1,2}|\*\*|[“‘])(?P<quoted>[^\n]{1,200}?)(?:(?P=quote)|[”’])(?!\w)"
    r"|[\"'`]?(?P<bare>[^\s\"'`]{1,200}+))"
)
#: What ends a bare value in a URL, a connection string, a tag or a line of JSON.
_VALUE_END = r"&[\w.-]+=|;[\w ]+(?:=|$)|</|\\[nr]|,\w+=|[，。]|\]\(|\*\*|[.,;:)\]}\\|]*$"


@lru_cache(4096)
def _words_of(name: str) -> str:
    spaced = rx(r"(?<=[a-z\d])(?=[A-Z])|[\W_]+").sub(" ", name)
    return rx(_NAME_SUFFIX).sub("", spaced.lower().strip())


@lru_cache(4096)
def _needed_under(name: str) -> Strength | None:
    """How strong a value must be to count as a secret under this name. None: it names no secret."""
    words = _words_of(name[-80:])
    if rx(_HARMLESS_NAME).search(words):
        return None
    if rx(_PASSWORD_NAME).search(words) or rx(_KEY_NAME).search(words):
        return Strength.WORD
    if words.endswith("token"):
        return Strength.PASSWORD
    return Strength.RANDOM if rx(_OTHER_NAME).search(words) else None


def is_secret_under(name: str, value: str) -> bool:
    """Whether a whole value is a secret, given the name of its variable, JSON key or claim slot."""
    groups = (_needed_under(group.rstrip("sS")) for group in name.split("/")[:-1])
    needed = None if name.lower() == "key" else _needed_under(name)
    if needed is None and Strength.WORD in groups:
        needed = Strength.PASSWORD
    if needed == Strength.WORD and value.isdecimal() and len(value) < 6:
        return False
    return needed is not None and strength(value) >= needed and not is_description(value)


def named_secrets(text: str, lowered: str) -> Iterator[Secret]:
    end = 0
    for keyword in rx(_KEYWORD).finditer(lowered):
        if keyword.start() < end or not (match := rx(_LINK + _VALUE).match(text, keyword.end())):
            continue
        start, stop = match.span("quoted" if match["quoted"] else "bare")
        if match["bare"] and (cut := rx(_VALUE_END).search(match["bare"])):
            stop = start + cut.start()
        before = text[max(keyword.start() - 40, 0) : keyword.end()]
        if _is_named_secret(before, match, text[start:stop], text[stop : stop + 2]):
            rest = stop - start == JUDGED_CHARACTERS and rx(r"[^\s\"'`]*").match(text, stop)
            end = rest.end() if rest else stop
            yield Secret(start, end, "secret value")


def _is_named_secret(before: str, match: re.Match[str], value: str, after: str) -> bool:
    """``before`` ends in the name, and ``match`` holds what links the name to the value."""
    name = rx(r"[^\w.-]").split(before)[-1]
    if _words_of(name).split()[-1:] == ["pin"]:
        return name.isupper() and value.isdecimal() and 4 <= len(value) <= 8
    if before.endswith(f":{name}") and match[0].startswith(":`"):
        return False  # It is a role of reStructuredText.
    is_verb = name.lower() == "pass" and match["beside"] is not None
    if is_verb and not rx(r"\buser\w* \S+ pass$").search(before):
        return False
    if (needed := _needed_under(before)) is None:
        return False
    found = strength(value)
    if found != Strength.WORD:
        # After nothing but a space, as in "token abc123", it may be the next word of a sentence.
        is_beside = match["beside"] is not None and not name.startswith("-")
        is_loose = is_beside or "\n" in match["gap"]
        is_short = len(value) < (8 if is_loose or needed > Strength.WORD else 6)
        if is_loose and not rx(_PASSWORD_NAME).search(_words_of(name)):
            needed = Strength.RANDOM
        return found >= needed and not is_short
    is_variable = name.isupper() and "_" in name
    if needed > (Strength.PASSWORD if is_variable else Strength.WORD):
        return False
    if is_description(value) and not (is_variable and match["assigned"] == "=" and value.isalpha()):
        return False
    return _is_literal(before, name, match, value, after)


def _is_literal(before: str, name: str, match: re.Match[str], value: str, after: str) -> bool:
    """Whether a plain word after a secret's name is its value, and not code or more prose."""
    is_password = bool(rx(_PASSWORD_NAME).search(_words_of(name)))
    quote, ends_line = match["quote"], after[:1] in "\r\n"
    if "\n" in match["gap"] or not (is_password or len(value) >= 8):
        return False
    if match["beside"] is not None:
        is_flag = name.startswith("-") and match[0][0] == " " and not value.isupper()
        is_setting = rx(r"(?:requirepass|\blogin \S+ password|ENV \w+)$").search(before)
        is_sql = quote == "'" and name.lower() == "password"
        in_command = quote or ends_line or after == " -" or after[:1] == "`"
        return bool((is_flag and in_command) or is_setting or is_sql)
    if match["said"]:
        is_marked = quote and (quote[0] != "`" or match["said"] != " to")
        return is_password and bool(is_marked or (value.isdecimal() and len(value) >= 6))
    if match["argument"]:
        return name.isupper() or name.lower().startswith("set") or ".set" in name
    if quote or match["tag"] or match["paired"]:
        return not match["cell"]
    if match["assigned"] == "=" and not match["gap"]:
        return name.isupper() or (after[:1] not in (",", ")") and "_" not in value)
    is_identifier = rx(r"_|^[a-z]+[A-Z]").search(value)
    return not match["cell"] and ends_line and (name.isupper() or is_password) and not is_identifier


_NEARBY_NAME = (
    r"(?P<password>pass(?:w(?:or)?d|phrase)|\bpwd?\b|\bcred(?:ential)?s\b|\b(?:log|sign) ?in\b)"
    r"|secret|token(?!i)|(?:api|access|private|license)[ _-]?key"
)
_NEARBY_CHARACTERS = 60
_WORD_OF_A_SENTENCE = r"(?<=[\s\"'`(])(?<!\]\()[^\s\"'`()\[\]<>,;]{8,}+"


def secrets_near_a_name(text: str, lowered: str, found: list[Secret]) -> Iterator[Secret]:
    """People word things in more ways than can be listed, so a strong value needs no set phrase."""
    starts, end = sorted(secret.start for secret in found), 0
    for name in rx(_NEARBY_NAME).finditer(lowered):
        begin, limit = max(name.end(), end), name.end() + _NEARBY_CHARACTERS
        is_explained = bisect(starts, limit) > bisect(starts, name.start() - 1)
        qualified = lowered[max(name.start() - 20, 0) : name.end()]
        if is_explained or rx(_HARMLESS_NAME).search(qualified):
            continue
        # A token is looked for in the same sentence, and a password in the next one too.
        sentence = rx(r"[^\n]*?(?:[.!?] (?=[A-Z])|\n|$)").match(text, begin, limit)
        end = max(sentence.end() if sentence and not name["password"] else limit, begin)
        for word in rx(_WORD_OF_A_SENTENCE).finditer(text, begin, end + JUDGED_CHARACTERS):
            if word.start() >= end:
                break
            value = word[0].rstrip(".:")
            is_token = _is_token(value) and not rx(DIGEST).fullmatch(value)
            if is_token or (name["password"] and is_made_up(value)):
                yield Secret(word.start(), word.start() + len(value), "secret value")


def _is_token(word: str) -> bool:
    is_path_or_setting = rx(r"^[/.~]|^[a-z.-]+/|\.[a-z]{2,5}\b|=[^=]").search(word)
    return (
        len(word) >= SHORTEST_TOKEN and strength(word) == Strength.RANDOM and not is_path_or_setting
    )
