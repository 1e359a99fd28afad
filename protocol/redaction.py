"""Finding text that looks like a key or a token, by its shape."""

import re
from collections.abc import Callable
from functools import cache

# In each pattern the last group, or else the whole match, is the secret.
_SHAPES = {
    "private key": r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[\s\S]*?(?:-----END [A-Z ]+-----|\Z)",
    "AWS key": r"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b",
    "GitHub token": r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})",
    "GitLab token": r"\bglpat-[\w-]{20,}",
    "Slack token": r"\bxox[abeprs]-[A-Za-z0-9-]{10,}",
    "Google key": r"\bAIza[\w-]{35}",
    "API key": r"\b(?:sk-(?=[\w-]{0,80}\d)[\w-]{20,}|[sr]k_(?:live|test)_[A-Za-z0-9]{16,})",
    "access token": r"\b(?:(?:hf|npm)_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,}|kk[a-z]_[0-9a-f]{40,})",
    "JSON web token": r"\beyJ[\w-]{8,2000}\.eyJ[\w-]{8,8000}\.[\w-]{8,}",
    "bearer token": r"\b[Bb]earer +((?=[\w.~+/-]{0,80}\d)[\w.~+/-]{20,}=*)",
    "password in a URL": r"://[^\s/:@]{0,100}:(?![$<{\[*]|pass(?:word)?@)([^\s/@]{4,200})@",
    "secret value": (
        r"(?i:passw(?:or)?d|secret|"
        # The token of a listing's next page only says where to go on.
        r"(?<!page|next)(?<!page_|next_)(?<!continuation)(?<!continuation_)token|"
        r"(?:api|access|secret|private)[ _-]?key)[\"']?"
        r"(?: {0,3}[:=] {0,3}| is )[\"']?"
        r"(?=[^\s\"']{0,80}\d)(?=[^\s\"']{0,80}[A-Za-z])(?![\w.-]{0,80}[(\[]|[a-z_.~-]{0,40}:?/|[$<{])"
        r"([^\s\"'`,;]{7,}[^\s\"'`,;.)])"
    ),
}
# A pattern is tried only on text that has one of its cues, in lower case. Most text has none.
_CUES = {
    "private key": ("-----begin",),
    "AWS key": ("akia", "asia"),
    "GitHub token": ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat"),
    "GitLab token": ("glpat",),
    "Slack token": ("xox",),
    "Google key": ("aiza",),
    "API key": ("sk-", "k_live", "k_test"),
    "access token": ("hf_", "npm_", "pypi-", "kk"),
    "JSON web token": ("eyj",),
    "bearer token": ("bearer",),
    "password in a URL": ("://",),
    "secret value": ("passw", "secret", "token", "key"),
}
_ANY_CUE = re.compile("|".join(cue for cues in _CUES.values() for cue in cues))
_SHORTEST = 9

Spared = Callable[[str], bool]


@cache
def _pattern(kind: str) -> re.Pattern[str]:
    return re.compile(_SHAPES[kind])


def may_hold_secret(text: str) -> bool:
    return len(text) >= _SHORTEST and _ANY_CUE.search(text.lower()) is not None


def redact(text: str, spared: Spared = lambda _: False) -> tuple[str, list[str]]:
    """The text with ``[redacted KIND]`` for each secret, and the kinds that were found."""
    if not may_hold_secret(text):
        return text, []
    kinds, lowered = list[str](), text.lower()
    for kind in (kind for kind, cues in _CUES.items() if any(cue in lowered for cue in cues)):
        pieces, end = list[str](), 0
        for match in _pattern(kind).finditer(text):
            start, stop = match.span(match.lastindex or 0)
            if not spared(text[start:stop]):
                pieces += [text[end:start], f"[redacted {kind}]"]
                end = stop
        if pieces:
            text = "".join([*pieces, text[end:]])
            kinds.append(kind)
    return text, kinds
