"""Decoding text however it was saved, and fitting numbers and long texts into sentences."""

import codecs
import re
import unicodedata

from .errors import KernelError

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_OTHER_ALPHABETS = ("cp1251", "koi8-r", "cp1253", "cp932", "euc-jp", "gb18030", "big5", "cp949")
# Below this, a few Western accents are as often taken for letters of another alphabet.
_SURE = 0.2
_WESTERN = dict(enumerate(bytes(range(0x80, 0x100)).decode("cp1252", "replace"), start=0xDC80))
_NOT_UTF8 = re.compile("[\x00\udc80-\udcff]")
_FOREIGN_WORD = re.compile("[\udcc0-\udcff]{5}")
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_NOISE = re.compile(r"\x1b\[[0-9;]{0,32}[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f\ufeff]")


def decode(data: bytes, *, name: str = "The input", exact: bool = False) -> str:
    """The text as ``clean`` gives it, or with ``exact`` as it is. Binary data is refused."""
    text = data.decode("utf-8", "surrogateescape")
    if _NOT_UTF8.search(text):
        text = _detected(data) or _western(text, name)
    sample = text[:4096]
    if len(_CONTROL.findall(sample)) > max(4, len(sample) // 50):
        raise KernelError(
            "binary_file", f"{name} is not text.", hint="Convert it to Markdown or plain text."
        )
    return text.removeprefix("\ufeff") if exact else clean(text)


def clean(text: str) -> str:
    """Composed Unicode with ``\\n`` line ends, and no control codes or lone surrogates."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = _NOISE.sub("", text)
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _SURROGATE.sub("\ufffd", text))


def _detected(data: bytes) -> str | None:
    """The text, if it is surely in Unicode or in another alphabet than the Western one."""
    import chardet  # Loading it takes as long as a whole command.

    known = (*_UNICODE, *_OTHER_ALPHABETS, "cp1252")
    guess = chardet.detect(data, include_encodings=known, max_bytes=len(data), compat_names=False)
    if guess["encoding"] in (None, "cp1252") or guess["confidence"] < _SURE:
        return None
    return codecs.getincrementaldecoder(str(guess["encoding"]))("replace").decode(data)


def _western(text: str, name: str) -> str:
    """Only the bytes that are not UTF-8 change, so one pasted Windows quote garbles nothing."""
    if _FOREIGN_WORD.search(text) and "\x00" not in text:
        raise KernelError(
            "unknown_encoding",
            f"The encoding of {name} cannot be told.",
            hint="Save it as UTF-8, for example with: iconv -f ENCODING -t UTF-8",
        )
    return text.translate(_WESTERN)


def passage_place(source: str | None, line: int | None, ref: str | None) -> str | None:
    """Where a passage stands: ``notes.md:12``, ``paper.pdf#page=3``, or a page's address."""
    if source and ref and (ref == source or ref.startswith(f"{source}#")):
        return ref
    return f"{source}:{line}" if source and line else source


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def one_line(text: str) -> str:
    return " ".join(text.split())


def clipped(text: str, most: int) -> str:
    """At most so many of its characters, and an ellipsis if there were more."""
    return text[:most] + "…" * (len(text) > most)
