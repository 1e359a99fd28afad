"""``kk llm``: connecting models, and looking at them."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated

from ....llm.endpoints import Endpoint, ProviderName
from ....llm.interface import ModelFailure
from ....ontology.fields import Label, Limit
from ....operations import Arg, Context, Job, LocalPath, Opt, Read, Reply, Write
from ....protocol.errors import KernelError
from ....store.draft import Draft
from ....store.view import View
from .calls import safe
from .records import Model, ModelCall, connected, model_id, named, provider_for
from .routing import ROUTES, Budget, Candidate, Need, RouteName, rank, remote_ban

# Ollama cuts a longer prompt short without a word, so its default is the one to assume.
_CONTEXT_TOKENS = {
    "ollama": 4096,
    "compatible": 8192,
    "openai": 128_000,
    "anthropic": 200_000,
    "codex": 128_000,
}

Provider = Annotated[
    ProviderName,
    Arg("ollama, openai, anthropic, codex, or compatible for any server of OpenAI's API."),
]
Url = Annotated[str | None, Opt("The server's base URL. [default: the provider's usual one]")]
KeyEnv = Annotated[
    str | None,
    Opt("The daemon's environment variable that holds the key.", pattern=r"^[A-Z_][A-Z0-9_]*$"),
]
KeyFile = Annotated[LocalPath | None, Opt("A file that holds the key.")]


def _require_consent(ctx: Context, endpoint: Endpoint, remote: bool) -> None:
    if remote:
        ctx.require_operator("Using a model outside this machine")
    if endpoint.key_env or endpoint.key_file:
        ctx.require_operator("Handing a key to a model's server")


class Connected(Reply):
    model: Model


class Add(Write[Connected]):
    """Connect a model, or replace the one of the same name. Nothing is sent to it yet.

    Connecting a remote model, or one that takes a key, is the operator's act. The key itself is
    never stored.
    """

    op = "llm add"
    local_only = True

    provider: Provider
    model: Annotated[Label, Arg("The provider's name for the model; `kk llm models` lists them.")]
    name: Annotated[Label | None, Opt("What to call it here. [default: the same]")] = None
    url: Url = None
    key_env: KeyEnv = None
    key_file: KeyFile = None
    remote: Annotated[bool, Opt("Treat it as remote although its URL is local: a tunnel.")] = False
    thinks: Annotated[bool, Opt("It is a reasoning model, whose effort can be set.")] = False
    plain: Annotated[bool, Opt("Its server refuses a JSON Schema for the answer.")] = False
    context_tokens: Annotated[
        int | None, Opt("The context that its server gives it.", ge=4096, le=100_000_000)
    ] = None
    timeout: Annotated[
        float | None, Opt("Seconds for a call. [default: by route]", gt=0, le=86_400)
    ] = None
    input_price: Annotated[float | None, Opt("The price of a million tokens in.", ge=0)] = None
    output_price: Annotated[float | None, Opt("The price of a million tokens out.", ge=0)] = None

    def write(self, ctx: Context, draft: Draft) -> Connected:
        endpoint = Endpoint.of(self.provider, self.url, self.key_env, self.key_file)
        remote = self.remote or endpoint.is_remote(self.model)
        _require_consent(ctx, endpoint, remote)
        name = self.name or self.model
        model = Model(
            id=model_id(name),
            name=name,
            provider=self.provider,
            model=self.model,
            url=endpoint.url,
            key_env=endpoint.key_env,
            key_file=endpoint.key_file,
            remote=remote,
            thinks=self.thinks or self.provider == "codex",
            plain=self.plain,
            context_tokens=self.context_tokens or _CONTEXT_TOKENS[self.provider],
            timeout=self.timeout,
            input_price=self.input_price,
            output_price=self.output_price,
            added_at=draft.now,
        )
        if (old := draft.get(Model, model.id)) and (old.url, old.model) == (model.url, model.model):
            _require_consent(ctx, endpoint, old.remote)
            model = model.but(
                capabilities=old.capabilities,
                lacks=old.lacks,
                tokens_per_second=old.tokens_per_second,
                profiled_at=old.profiled_at,
                added_at=old.added_at,
            )
        ctx.node.note_given([str(endpoint)])
        return Connected(model=draft.put(model))


class Removed(Reply):
    removed: str


class Remove(Write[Removed]):
    """Disconnect a model. The record of its calls stays."""

    op = "llm remove"
    local_only = True

    name: Annotated[str, Arg("The connected model.")]

    def write(self, ctx: Context, draft: Draft) -> Removed:
        draft.remove(named(draft, self.name))
        return Removed(removed=self.name)


class Models(Reply):
    models: list[Model]


class List(Read[Models]):
    """List the connected models."""

    op = "llm list"

    def read(self, ctx: Context, graph: View) -> Models:
        return Models(models=connected(graph))


class Offered(Reply):
    models: list[str]


class Offers(Job[Offered]):
    """Ask a provider which models it has."""

    op = "llm models"
    local_only = True
    repeatable = True

    provider: Provider
    url: Url = None
    key_env: KeyEnv = None
    key_file: KeyFile = None

    def run(self, ctx: Context) -> Offered:
        endpoint = Endpoint.of(self.provider, self.url, self.key_env, self.key_file)
        with ctx.read() as graph:
            known = any(model.endpoint == endpoint for model in connected(graph))
        if not known or ctx.node.refused_commands([str(endpoint)]):
            _require_consent(ctx, endpoint, bool(endpoint.url) and endpoint.is_remote())
        try:
            return Offered(models=[safe(name) for name in provider_for(endpoint).models()])
        except ModelFailure as failure:
            raise KernelError(
                "model_unavailable",
                safe(failure.detail),
                hint="Start the server, or correct --url and the key.",
            ) from None


class Readiness(Reply):
    name: str
    remote: bool
    ready: bool
    detail: str


class Statuses(Reply):
    models: list[Readiness]


class Status(Job[Statuses]):
    """See whether each connected model answers, or for Codex is logged in. It spends no tokens."""

    op = "llm status"
    local_only = True
    repeatable = True

    def run(self, ctx: Context) -> Statuses:
        with ctx.read() as graph:
            models = connected(graph)
        with ThreadPoolExecutor() as pool:
            return Statuses(models=list(pool.map(partial(_readiness, ctx), models)))


def _readiness(ctx: Context, model: Model) -> Readiness:
    try:
        ready, detail = True, model.provider_on(ctx.node).status(model.model)
    except ModelFailure as failure:
        ready, detail = False, failure.detail
    return Readiness(name=model.name, remote=model.remote, ready=ready, detail=safe(detail))


class Routed(Reply):
    route: str
    needs: str
    thinking_tokens: int
    #: None if no model can serve.
    model: str | None
    candidates: list[Candidate]


class ShowRoute(Read[Routed]):
    """Show which model a kind of question would go to, and why."""

    op = "llm route"

    route: Annotated[RouteName, Arg("The kind of question.")] = "patch_proposal"
    task_type: Annotated[str | None, Opt("The type of the task.", flag="--type")] = None
    offline: Annotated[bool, Opt("Rule out remote models.")] = False
    max_tokens: Annotated[int | None, Opt("The tokens that are left.", ge=0)] = None
    max_cost: Annotated[float | None, Opt("The money that is left.", ge=0)] = None

    def read(self, ctx: Context, graph: View) -> Routed:
        route = ROUTES[self.route]
        need = Need(
            route=route,
            task_type=self.task_type,
            budget=Budget(self.max_tokens, self.max_cost),
            local_only=remote_ban(graph, offline=self.offline),
        )
        ranked = rank(graph, need)
        return Routed(
            route=route.name,
            needs=route.needs,
            thinking_tokens=route.thinking_tokens,
            model=next((c.model for c in ranked if c.score is not None), None),
            candidates=ranked,
        )


class Calls(Reply):
    calls: list[ModelCall]


class ListCalls(Read[Calls]):
    """List the latest calls to models, with their tokens, time, cost and faults."""

    op = "llm calls"
    local_only = True

    run_id: Annotated[str | None, Opt("Only those of this run.", flag="--run")] = None
    limit: Limit = 50

    def read(self, ctx: Context, graph: View) -> Calls:
        match = "MATCH (n:ModelCall) WHERE $run = '' OR n.run_id = $run"
        then = "ORDER BY n.at DESC LIMIT $most"
        latest = graph.select(ModelCall, match, then, run=self.run_id or "", most=self.limit)
        return Calls(calls=latest[::-1])
