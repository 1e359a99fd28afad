"""Finding secrets in text: by their format, by the command they are in, or by their name.

Every pattern does a bounded amount of work at each position, so the time is linear in the text.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from .places import cache_folder
from .secret_names import NAME_CUES, is_secret_under, named_secrets, secrets_near_a_name
from .secret_values import DIGEST, SHORTEST_TOKEN, Secret, Strength, is_random, rx, strength

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner


def find_secrets(text: str) -> list[Secret]:
    """The secrets in a text. They may overlap, and those with a more specific kind come first."""
    # No other letter changes its length in lower case, so both texts have the same offsets.
    lowered = text.replace("İ", "I").lower()
    if not _any_cue().search(lowered):
        return list(_by_vendor(text, []))
    found = [*_by_pattern(text, lowered), *named_secrets(text, lowered)]
    found += list(_by_vendor(text, found))
    return found + list(secrets_near_a_name(text, lowered, found))


def variable_secrets(name: str, value: str) -> list[str]:
    """The secrets in a variable of a ``.env`` file, where a random value is one under any name."""
    if rx(r"(?i)(?:^|_)(?:public|publishable|id|sha|commit)(?:_|$)").search(name):
        return [value] if is_secret_under(name, value) and "PUB" not in name.upper() else []
    if is_secret_under(name, value) or strength(value) == Strength.RANDOM:
        return [value]
    return [value[start:stop] for start, stop, _ in find_secrets(value)]


# Formats and commands

_LINE_BREAK = r"(?:\s|\\+[rn]|[\"'+>#]){1,40}+"
_ARGUMENT = r"(?:\"([^\"\n]{1,200})\"|'([^'\n]{1,200})'|([^\s\"'`;|]{1,200}+))"
_SAME_COMMAND = r"\b(?:[^\n;|]|(?<=\\)\n){0,200}?\s"


class _Pattern(NamedTuple):
    kind: str
    #: The pattern is tried only on a text that has one of these, in lower case.
    cues: str
    #: Its last matching group, or else the whole match, is the secret.
    pattern: str
    least: Strength = Strength.NONE


# The commonest formats are here so that they are caught even when mistyped or cut short, and
# without loading the rules of all vendors. The rest are formats which those rules lack.
_PATTERNS = (
    _Pattern(
        "private key",
        "-----begin",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----"
        rf"(?:{_LINE_BREAK}(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{1,80}}+)*+"
        r"(?:(?=\s*+[A-Za-z]*+[\d+/=]|\s*+[A-Z]{3})[\sA-Za-z0-9+/=]++-----END [A-Z ]{1,40}-----|"
        rf"(?:(?:{_LINE_BREAK})?+(?=[\w+/=]{{20}}|MI)[A-Za-z0-9+/=]++)++"
        rf"(?:{_LINE_BREAK}[A-Za-z0-9+/=]{{1,19}}+(?:(?<==)|(?={_LINE_BREAK}(?:=|-----END))))*+"
        rf"(?:(?:{_LINE_BREAK})?+-----END [A-Z ]{{1,40}}-----)?)",
    ),
    _Pattern("AWS key", "akia asia", r"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b(?<!EXAMPLE)"),
    _Pattern(
        "GitHub token",
        "ghp_ gho_ ghu_ ghs_ ghr_ github_pat",
        r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})",
    ),
    _Pattern("GitLab token", "glpat-", r"\bglpat-[\w-]{20,}"),
    _Pattern("Slack token", "xox", r"\bxox[abeprs]-(?=\d)[A-Za-z0-9-]{10,}"),
    _Pattern("Google key", "aiza gocspx- ya29.", r"\b(?:AIza|GOCSPX-|ya29\.)[\w-]{28,}"),
    _Pattern(
        "API key",
        "sk- k_live k_test whsec_ gsk_",
        r"\b(?:sk-(?=[\w-]{0,80}[\dA-Z])[\w-]{20,}"
        r"|(?:[sr]k_(?:live|test)|whsec|gsk)_[A-Za-z0-9+/]{16,}=*)",
    ),
    _Pattern(
        "access token",
        "hf_ npm_ pypi- kk :aa",
        r"\b(?:(?:hf|npm)_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,}|kk[a-z]_[0-9a-f]{40,})"
        r"|(?<!\d)\d{8,10}:AA[\w-]{33}",
    ),
    _Pattern("JSON web token", "eyj", r"(?<![\w-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}"),
    _Pattern(
        "webhook",
        "hooks.slack.com/ /api/webhooks/",
        r"(?:hooks\.slack\.com/[a-z]{1,12}|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})",
        Strength.RANDOM,
    ),
    _Pattern(
        "bearer token",
        "bearer",
        r"\b(?i:bearer) {1,3}([\w.~+/|-]{11,}[\w~+/-]=*)",
        Strength.PASSWORD,
    ),
    _Pattern(
        "credentials",
        "authorization",
        r"(?i:authorization)[\"'\]]{0,2} {0,3}[:=,] {0,3}[\"']?"
        r"(?:[A-Za-z-]{3,12} {1,3})?([\w.~+/:-]{7,}[\w+/-]=*)",
        Strength.PASSWORD,
    ),
    _Pattern(
        "password in a URL",
        "://",
        # A port with a path, as in `host:80/@name`, is not a password.
        r"://[^\s/:@]{0,100}+:(?!\d{1,5}(?:[/?#\"'`,)]|$))([^\s\"'`]{3,200})@(?=[\w\[$<{-])",
        Strength.WORD,
    ),
    _Pattern("access token", "://", r"://([\w.~-]{20,200}+):?@(?=\w)", Strength.RANDOM),
    _Pattern(
        "password",
        "mysql mariadb 7z",
        rf"\b(?:mysql\w{{0,8}}|mariadb|7za?){_SAME_COMMAND}-p{_ARGUMENT}",
        Strength.WORD,
    ),
    *(
        _Pattern(
            "password",
            programs.replace("|", " "),
            rf"\b(?:{programs}){_SAME_COMMAND}{flag} {{0,3}}{_ARGUMENT}",
            Strength.WORD,
        )
        for programs, flag in (
            ("sshpass|mongo|mongosh|mongodump|mongorestore|login", "-p "),
            ("sqlcmd|mosquitto_pub|mosquitto_sub|zip|unzip", "-P "),
            ("redis-cli", "-a "),
            ("rabbitmqctl", r"(?:add_user|change_password) \S{1,80} "),
            ("ldapsearch|ldapadd|ldapmodify", "-w "),
            ("curl", r"(?:-u|--user|--proxy-user)[ =]?[\"']?[^\s:]{0,80}:(?! )"),
            ("http|https", r"(?:-a|--auth)[ =][\"']?[^\s:]{1,80}:(?! )"),
            ("smbclient", r"-U ?[\"']?[^\s%]{1,80}%"),
            ("htpasswd", r"-\w{0,4}b\w{0,4} \S{1,200} \S{1,80} "),
        )
    ),
    _Pattern(
        "password", "securestring", rf"SecureString (?:-String )?{_ARGUMENT}", Strength.PASSWORD
    ),
    _Pattern(
        "password",
        "identified",
        r"(?i:identified (?:with \w{1,40} )?by) (?:'([^'\n]{1,200})'|\"([^\"\n]{1,200})\")",
        Strength.WORD,
    ),
    _Pattern(
        "password",
        "--password-stdin chpasswd sudo",
        rf"\becho (?:-n )?{_ARGUMENT} ?\|(?:[^\n]{{0,200}}?--password-stdin| ?chpasswd| ?sudo -S)",
        Strength.WORD,
    ),
    _Pattern(
        "password",
        "auth login credential",
        r"(?i:auth|login|credentials?) ?=? ?[(\[] ?"
        r"[\"'][^\"'\n]{1,80}[\"'], ?[\"']([^\"'\n]{1,200})",
        Strength.PASSWORD,
    ),
    _Pattern(
        "password",
        "login log sign cred",
        r"(?i:\b(?:log ?in|sign in|creds|credentials)\b)[^\n.]{0,40}?"
        r"[ `(][\w.@-]{2,60}`?(?: / |[/:](?=\S{0,40}[A-Z!#$%*]))"
        r"`?(?!\d+\b|/)([^\s\"'`/]{5,200}[^\s\"'`.,;:)/])(?![\w/])",
        Strength.PASSWORD,
    ),
    _Pattern(
        "password",
        "password passphrase token key secret",
        r"(?<![^\s`\"'])([^\s`\"']{6,200}+)[`\"']? (?:as|is|for) (?:the|my|our|your|its|a) "
        r"(?:[\w-]{1,20} ){0,2}?(?i:password|passphrase|(?:api|access) (?:key|token))"
        r"(?![\w-]| [a-z]+s\b)",
        Strength.PASSWORD,
    ),
)


@cache
def _cues() -> list[tuple[_Pattern, list[str]]]:
    return [(each, each.cues.split()) for each in _PATTERNS]


@cache
def _any_cue() -> re.Pattern[str]:
    """Most text has none, and is then spared every other search."""
    by_initial = defaultdict[str, set[str]](set)
    for cue in (*NAME_CUES.split(), *(cue for _, cues in _cues() for cue in cues)):
        by_initial[re.escape(cue[0])].add(re.escape(cue[1:]))
    return re.compile("|".join(f"{a}(?:{'|'.join(rest)})" for a, rest in by_initial.items()))


def _by_pattern(text: str, lowered: str) -> Iterator[Secret]:
    for each, cues in _cues():
        if any(cue in lowered for cue in cues):
            for match in rx(each.pattern).finditer(text):
                start, stop = match.span(match.lastindex or 0)
                if not each.least or strength(text[start:stop]) >= each.least:
                    yield Secret(start, stop, each.kind)


# The rules of vendors

#: A vendor's prefix before a long random part. Ids and checksums have a shorter part, or say so.
_PREFIXED = (
    r"(?<![\w/.+-])(?!sha\d|md5)[A-Za-z][A-Za-z\d]{1,11}+(?:[_-][a-z\d]{1,10}+){0,2}[_-]"
    r"(?=[a-z\d]{0,40}[A-Z])[A-Za-z\d]{30,}+[\w-]*+"
    r"|(?<![\w/.+-])(?!sha|md5|rev|git|tmp|blob|tree|hash|id)[a-z]{2,5}_[0-9a-f]{40,}+\b"
)
_TOKEN = rf"[\w+/=.~-]{{{SHORTEST_TOKEN},}}"


def _by_vendor(text: str, found: list[Secret]) -> Iterator[Secret]:
    """The rules take half a second to load, so only an unexplained random word calls for them."""
    if max(map(len, text.split()), default=0) < SHORTEST_TOKEN:
        return
    explained = {text[secret.start : secret.stop] for secret in found}
    words = (word for word in rx(_TOKEN).findall(text) if word not in explained)
    if not any(is_random(rx(DIGEST).sub("", word)) for word in words):
        return
    for match in rx(_PREFIXED).finditer(text):
        if is_random(match[0]):
            yield Secret(*match.span(), "access token")
    # With one byte for each character, the scanner's offsets are those of the text.
    for finding in _scanner().scan(text.encode("ascii", "replace").replace(b"\0", b" ")):
        start, stop = finding.location["start_offset"], finding.location["end_offset"]
        start = text.find(finding.secret, start, stop)
        if finding.visible and start >= 0 and strength(finding.secret) >= Strength.PASSWORD:
            yield Secret(start, start + len(finding.secret), "access token")


def unload_vendor_rules() -> None:
    """Free their 25 MB. They load again when a text calls for them."""
    _scanner.cache_clear()


@cache
def _scanner() -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    return Scanner(Rules(cache_dir=cache_folder() / "secret-rules"), base64=False)
