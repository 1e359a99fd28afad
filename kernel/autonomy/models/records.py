"""Connected models, and the calls made to them."""

from datetime import datetime
from typing import Literal

from ....llm.endpoints import Endpoint
from ....llm.interface import ModelFailure, Provider
from ....protocol.errors import KernelError
from ....store.node import LocalNode
from ....store.records import Edge, Node, derive_id
from ....store.view import View

Capability = Literal["json", "code", "reasoning"]


class Model(Node):
    """A connected model. It is kept in the store, so that no cloned settings can bring one."""

    name: str
    provider: str
    #: The provider's name for it.
    model: str
    url: str | None = None
    key_env: str | None = None
    key_file: str | None = None
    remote: bool
    thinks: bool = False
    plain: bool = False
    context_tokens: int
    timeout: float | None = None
    #: For a million tokens.
    input_price: float | None = None
    output_price: float | None = None
    #: What its profile showed. Both are empty until it is profiled.
    capabilities: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()
    tokens_per_second: float | None = None
    profiled_at: datetime | None = None
    added_at: datetime

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint(self.provider, self.url, self.key_env, self.key_file)

    def provider_on(self, node: LocalNode) -> Provider:
        """Another node must not decide where this one sends its keys and its files."""
        if node.refused_commands([str(self.endpoint)]):
            raise ModelFailure(
                "client_unavailable",
                f"{self.name} was connected on another node. Run the same `kk llm add` here.",
            )
        return provider_for(self.endpoint)

    def cost(self, input_tokens: int, output_tokens: int) -> float | None:
        """None for a remote model whose prices are not known."""
        if self.remote and None in (self.input_price, self.output_price):
            return None
        given, taken = self.input_price or 0, self.output_price or 0
        return (input_tokens * given + output_tokens * taken) / 1e6


class ModelCall(Node):
    """``status`` is ``ok`` or a kind of failure, and ``unanswered`` until the call returns."""

    model: str
    route: str
    purpose: str
    run_id: str | None = None
    attempt: int
    status: str = "unanswered"
    detail: str | None = None
    #: The start of an answer that could not be used.
    excerpt: str | None = None
    input_tokens: int
    output_tokens: int = 0
    #: The provider did not count the tokens.
    estimated: bool = True
    seconds: float = 0.0
    cost: float | None = None
    at: datetime


class Called(Edge, table="CALLED"): ...


def model_id(name: str) -> str:
    return derive_id("llm", name)


def connected(graph: View) -> list[Model]:
    return sorted(graph.find(Model), key=lambda model: model.added_at)


def named(graph: View, name: str) -> Model:
    if model := graph.get(Model, model_id(name)):
        return model
    if not (known := connected(graph)):
        raise no_model()
    raise KernelError(
        "model_unavailable",
        f"No connected model is named {name!r}.",
        hint=f"Use one of: {', '.join(model.name for model in known)}; or `kk llm add` it.",
    )


def no_model() -> KernelError:
    return KernelError(
        "model_unavailable",
        "No language model is connected.",
        hint="Connect one, such as with `kk llm add ollama MODEL`; `kk llm add --help` lists the "
        "providers. Memory, recall and tasks need none.",
    )


def provider_for(endpoint: Endpoint) -> Provider:
    # Imported here, so that a daemon which calls no model builds none of their schemas.
    if endpoint.provider == "codex":
        from ....llm.codex import CodexCommand

        return CodexCommand()
    if endpoint.provider == "anthropic":
        from ....llm.anthropic_api import MessagesServer

        return MessagesServer(endpoint)
    from ....llm.openai_api import ChatServer

    return ChatServer(endpoint)
