"""How much a value looks like a secret by itself, whatever stands around it."""

import re
from collections.abc import Callable
from enum import IntEnum
from functools import cache
from typing import NamedTuple

#: A longer value is judged by its beginning.
JUDGED_CHARACTERS = 200
SHORTEST_TOKEN = 20
#: A word that shows the value to be a stand-in, as in ``your-key-here``.
_PLACEHOLDER = (
    r"(?i)(?:^|[\W_])(?:your|my|some|example|sample|dummy|fake|placeholder|redacted|erased|insert"
    r"|replace|change|todo|here|foo|bar|test|tests|testing|dev|not)(?:$|[\W_])"
)
#: A secret's own name, a type, a switch, or a default that everybody knows.
_NO_VALUE = (
    r"(?i)(?:(?:your|my|the|new|old|an?|user|db|admin|root|api|access|auth|client)"
    r"[ _-]?)*(?:pass(?:w(?:or)?d|phrase)?|pwd?|secret|token|key|value|name|credentials?)s?\d?"
    r"|none|null|nil|undefined|true|false|yes|no|on|off|empty|blank|unset|default|required|optional"
    r"|str|string|bytes|text|int|bool|boolean|any|object|secretstr|env|prompt|stdin|auto|inherit"
    r"|read|write|include|omit|same-origin|hidden|masked|unknown|changeme|change-?it|bearer|basic"
    r"|root|admin|user|guest|postgres|mysql|redis|vault|keychain|keyring|1password|opaque"
)
#: A variable, a template, a path, an address, a masked value, a call, an attribute or a version.
_REFERENCE_OR_CODE = (
    r"^(?:\$(?:[{(]|[A-Z_][A-Z_\d]*$|[a-z_]+$|env:)|%\(|%\w+%$|%s|#\{|[<{\[(\\]|@\w+[./(]|\.\.?/|~/"
    r"|/[a-z.][\w.-]*(?:/[\w.-]*)*$|[A-Z]:\\|--?[a-z-]+$|[a-z][a-z+]*://|arn:|:\w+:|[!&*][a-zA-Z_]+$)"
    r"|\.\.\.|…|\*{3}|[xX]{5}|•|^[A-Za-z_][\w.:>-]*(?:[(\[](?:$|[\"'$)\]]|[\w.]+(?:$|[)\],(\[]))|<\w+>)"
    r"|^[a-z_][a-z_\d.-]*(?:/[a-z_\d.*-]+)+/?$|^[A-Z][A-Z\d]*(?:_[A-Z\d]+)+$"
    r"|^[A-Za-z_]+\d{0,2}(?:(?:\??\.|::|->)[A-Za-z_]+\d{0,2})+!?$|^[\w-]+\.(?:pem|key|json|txt|ya?ml)$"
    r"|^v?\d+(?:[.:-]\d+)+$"
)
#: An algorithm, an encoding or a compound adjective, as in ``argon2id-hashed``.
_TERM = (
    r"(?i)(?:(?:argon2|base(?:16|32|58|62|64|85)|sha-?\d|md5|blake\d|pbkdf2|[bs]crypt|aes|rsa|hmac"
    r"|[ehpr]s\d{3}|ed25519|x\.?509|x25519|pkcs|utf-?\d|oauth|jwt|uuid|chacha|scram|rfc|iso-?\d"
    r"|u?int\d|fido2|secp\d)[a-z\d#]{0,6}(?:[-_/][a-z\d]{1,10}){0,3}"
    r"|\d+-[a-z-]+|[a-z\d]{1,10}(?:-[a-z]+){0,2}-(?:[a-z]+(?:ed|ic|ive|[ai]ble|less|ant|ent)|only|safe))"
)
_ENGLISH_ENDING = r"(?:ed|ing|ly|ion|ble|ive|al|less|ent|ant|ous|ic|ity|ness|ary|ory)s?$"
_OWN_ID = r"[a-z]+_[0-9a-f]{12}(?:[0-9a-f]{4})?"
_PASSPHRASE = r"[a-z]{15,}|[a-z]{3,}(?:-[a-z]{3,}){3,}"
_HEXADECIMAL = r"(?i)[0-9a-f]{24,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
#: A path, an address, a file, a call, a setting, a commit or an identifier.
_OTHER_WORD = r"[/\\(=_:]|\.[a-z]{1,6}(?::\d+)?$|\d\.\d|^[0-9a-f-]+$|^[A-Za-z]+$|^[A-Z]+-\d+$"
_NAME_WITH_DIGITS = r"[A-Z]{2,}[a-z]*[\d-]+[A-Za-z]*|(?:[A-Z]+[a-z]++\d{0,3}){2,}|.+@.+\..+"
_SYLLABLE = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+"
_SIGN_OF_A_SENTENCE = (
    r"(?i)\b(?:an?|the|is|are|be|in|at|on|by|of|to|or|for|from|with|via|see|use|must|every|never"
    r"|only|no|not|ask|\d+ [a-z]+)\b|[:,.](?: |$)"
)
#: Commits, checksums and the kernel's own ids are everywhere, and are no vendor's token.
DIGEST = rf"(?i)(?<![a-z\d_-])(?:[0-9a-f-]{{7,}}+|{_OWN_ID})(?![a-z\d])"


class Secret(NamedTuple):
    start: int
    stop: int
    kind: str


class Strength(IntEnum):
    """How much a value looks like a secret by itself. The weaker it is, the more context counts."""

    #: A placeholder, a variable, a path, code or a technical term.
    NONE = 0
    #: Plain words or a number, such as ``swordfish``.
    WORD = 1
    #: What a person makes up, such as ``Tr0ub4dor-xyz``.
    PASSWORD = 2
    #: What a machine generates.
    RANDOM = 3


@cache
def rx(pattern: str) -> re.Pattern[str]:
    """The compiled pattern. Compiling on first use keeps the import quick."""
    return re.compile(pattern)


def strength(value: str) -> Strength:
    """How much the value looks like a secret, whatever stands around it."""
    value = value[:JUDGED_CHARACTERS]
    if len(value) < 4 or len(set(value)) < 3 or value.startswith(("[redacted", "[erased")):
        return Strength.NONE
    if rx(_OWN_ID).fullmatch(value):
        return Strength.NONE
    if is_random(value) and not rx(r"://|[(\[{<]|\.\.\.|…").search(value):
        return Strength.RANDOM
    is_term = rx(_NO_VALUE).fullmatch(value) or rx(_TERM).fullmatch(value)
    if is_term or rx(_REFERENCE_OR_CODE).search(value):
        return Strength.NONE
    letters = rx(r"[^\W\d_]").search(value)
    if letters and rx(r"\d|[!@#$%^&*+=?~]").search(value) and " " not in value:
        return Strength.PASSWORD if len(value) >= 6 else Strength.WORD
    if rx(_PLACEHOLDER).search(value) or not rx(r"\w").search(value):
        return Strength.NONE
    if rx(_PASSPHRASE).fullmatch(value):
        return Strength.WORD if rx(_ENGLISH_ENDING).search(value) else Strength.PASSWORD
    return Strength.PASSWORD if _is_choppy(value) and len(value) >= 8 else Strength.WORD


def is_distinctive(secret: str, is_in_use: Callable[[str], bool] = lambda _: False) -> bool:
    """Whether a secret is so unlike other words that any recurrence of it is that secret.

    A long word is, unless the project uses it already: a password is often the project's name.
    """
    if (found := strength(secret)) != Strength.WORD:
        return found > Strength.WORD
    is_long_word = len(secret) >= 10 and "_" not in secret and not is_description(secret)
    return is_long_word and not is_in_use(secret)


def password_like_words(text: str) -> set[str]:
    """The words that may be passwords although nothing says so. It is a guess, and often wrong."""
    words = (word.strip(".,;:!?()[]<>*") for word in rx(r"[^\s\"'`]{8,200}").findall(text))
    return {
        word
        for word in words
        if strength(word) >= Strength.PASSWORD and not rx(_OTHER_WORD).search(word)
    }


def is_made_up(word: str) -> bool:
    """Whether it is like a password, and unlike a name such as ``web-01`` or ``OAuth2Client``."""
    if len(word) < 8 or strength(word) < Strength.PASSWORD or rx(_OTHER_WORD).search(word):
        return False
    is_mixed = rx(r"[!@#$%^&*]|[a-z].*[A-Z]|[A-Z].*[a-z]|(?:[a-z]+\d+){3}").search(word)
    is_mixed = is_mixed or rx(r"[a-z]+-[a-z]+-(?!19|20)\d{4}").fullmatch(word)
    return bool(is_mixed and rx(r"\d").search(word) and not rx(_NAME_WITH_DIGITS).fullmatch(word))


def is_random(value: str) -> bool:
    runs: list[str] = rx(r"[A-Za-z0-9]{12,}").findall(value)
    is_long = len(value) >= 16 and " " not in value
    return is_long and (any(map(_is_choppy, runs)) or bool(rx(_HEXADECIMAL).search(value)))


def _is_choppy(run: str) -> bool:
    """Whether it changes between cases and digits more often than a name made of words does."""
    return len(run) < 2.9 * len(rx(_SYLLABLE).findall(run))


def is_description(value: str) -> bool:
    """Whether it tells about a secret, as ``hashed`` or ``kept in the vault`` does."""
    if " " in value.strip():
        return bool(rx(_SIGN_OF_A_SENTENCE).search(value))
    return value.isalpha() and bool(rx(_ENGLISH_ENDING).search(value))
