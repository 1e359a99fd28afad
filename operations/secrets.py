"""Text that looks like a key or a token, replaced on the way in."""

import re
from functools import cache

from ..store.draft import Draft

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
        r"(?i:passw(?:or)?d|secret|token|(?:api|access|secret|private)[ _-]?key)[\"']?"
        r"(?: {0,3}[:=] {0,3}| is )[\"']?"
        r"(?=[^\s\"']{0,80}\d)(?=[^\s\"']{0,80}[A-Za-z])(?![\w.-]{0,80}[(\[]|[a-z_.~-]{0,40}:?/|[$<{])"
        r"([^\s\"'`,;]{7,}[^\s\"'`,;.)])"
    ),
}
# Most text has none of these, and skips the patterns.
_CUES = (
    *(
        "-----begin",
        "akia",
        "asia",
        "ghp_",
        "gho_",
        "ghu_",
        "ghs_",
        "ghr_",
        "github_pat",
        "glpat",
        "xox",
        "aiza",
        "sk-",
        "k_",
    ),
    *("hf_", "npm_", "pypi-", "kk", "eyj", "bearer", "://", "passw", "secret", "token", "key"),
)


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    return {kind: re.compile(shape) for kind, shape in _SHAPES.items()}


def redact(text: str) -> tuple[str, list[str]]:
    """The text with ``[redacted KIND]`` for each secret, and the kinds that were found."""
    lowered = text.lower()
    if not any(cue in lowered for cue in _CUES):
        return text, []
    kinds: list[str] = []
    for kind, pattern in _patterns().items():
        pieces, end = list[str](), 0
        for match in pattern.finditer(text):
            start, stop = match.span(match.lastindex or 0)
            pieces += [text[end:start], f"[redacted {kind}]"]
            end = stop
        if pieces:
            text = "".join([*pieces, text[end:]])
            kinds.append(kind)
    return text, kinds


def screened(draft: Draft, text: str, keep: bool = False) -> str:
    """The text as it may be stored. What was redacted is noted on the draft."""
    if keep:
        return text
    text, kinds = redact(text)
    for kind in kinds:
        notice = f"Redacted what looks like a secret ({kind}); --keep-secrets stores it as it is."
        if notice not in draft.notices:
            draft.notices.append(notice)
    return text
