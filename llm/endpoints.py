"""Where a model is reached, and whether text sent there leaves this machine."""

import os
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from ..protocol.errors import KernelError
from .interface import ModelFailure

ProviderName = Literal["ollama", "openai", "anthropic", "compatible", "codex"]

_USUAL_URLS = {
    "ollama": "http://127.0.0.1:11434/v1",
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com/v1",
}
_USUAL_KEYS = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}


@dataclass(frozen=True)
class Endpoint:
    """It names where the key is kept, and never holds the key."""

    provider: str
    url: str | None = None
    key_env: str | None = None
    key_file: str | None = None

    @classmethod
    def of(
        cls, provider: ProviderName, url: str | None, key_env: str | None, key_file: Path | None
    ) -> "Endpoint":
        """What the user gave, checked, with the provider's usual values for the rest."""
        if provider == "codex":
            if url or key_env or key_file:
                raise _invalid("The Codex CLI uses its own login, and takes no URL or key.")
            return cls(provider)
        if not key_file:
            key_env = key_env or _USUAL_KEYS.get(provider)
        if not (url := url or _USUAL_URLS.get(provider)):
            raise _invalid("A compatible server needs --url.")
        return cls(provider, _base_url(url), key_env, key_file and str(key_file))

    @property
    def on_loopback(self) -> bool:
        host = urlsplit(self.url or "").hostname or ""
        with suppress(ValueError):
            return ip_address(host).is_loopback
        return host == "localhost"

    @property
    def is_makers_own(self) -> bool:
        return self.provider in _USUAL_KEYS and self.url == _USUAL_URLS[self.provider]

    def is_remote(self, model: str = "") -> bool:
        # A local Ollama passes the models tagged as cloud on to its makers' servers.
        return not self.on_loopback or model.lower().endswith((":cloud", "-cloud"))

    def key(self) -> str | None:
        key = os.environ.get(self.key_env, "") if self.key_env else None
        if self.key_file:
            try:
                raw = Path(self.key_file).read_bytes()
            except OSError as error:
                raise ModelFailure(
                    "client_unavailable", f"Cannot read {self.key_file}: {error.strerror}."
                ) from None
            wide = raw[:2] in (b"\xff\xfe", b"\xfe\xff")
            key = raw.decode("utf-16" if wide else "utf-8-sig", errors="replace")
        if key is None:
            return None
        if len(words := key.split()) == 1 and words[0].isascii() and words[0].isprintable():
            return words[0]
        raise ModelFailure(
            "client_unavailable",
            f"{self.key_file} must hold the key and nothing else."
            if self.key_file
            else f"The daemon's environment has no key in {self.key_env}. Export it and run "
            "`kk daemon stop`, or connect the model with --key-file.",
        )


def _base_url(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        raise _invalid("The URL is malformed.") from None
    if not usable or not parts.netloc.isprintable() or " " in parts.netloc:
        raise _invalid("The URL must start with http:// or https:// and name a host.")
    if "@" in parts.netloc or parts.query:
        raise _invalid("The URL is stored, so it may carry no credentials and no query.")
    path = parts.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/messages")
    return f"{parts.scheme}://{parts.netloc}{path or '/v1'}"


def _invalid(message: str) -> KernelError:
    return KernelError(
        "invalid_endpoint",
        message,
        hint="Write it like `kk llm add compatible MODEL --url http://127.0.0.1:8080/v1`; a key "
        "is named with --key-env or --key-file.",
    )
