"""Numbers and long texts in sentences."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def clipped(text: str, most: int) -> str:
    """At most so many of its characters, and an ellipsis if there were more."""
    return text[:most] + "…" * (len(text) > most)
