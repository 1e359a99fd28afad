"""How a package says what it adds to the daemon. Each has a ``wiring.py`` that lists it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from .base import Operation
from .settings import Settings

if TYPE_CHECKING:
    from .context import Context
    from .host import Service

T = TypeVar("T")

#: It is given a request's context and a function that performs the request, and returns the reply.
Around = Callable[["Context", Callable[[], dict[str, Any]]], dict[str, Any]]


class ExtensionPoint(Generic[T]):
    """A place where a lower package calls what higher ones supply, such as import formats.

    The lower package reads them with ``host.extensions(point)``.
    """

    def with_items(self, *items: T) -> "Extension":
        """An entry for ``Wiring.extensions``. The point itself holds nothing."""
        return Extension(self, items)


@dataclass(frozen=True)
class Extension:
    point: ExtensionPoint[Any]
    items: Sequence[Any]


@dataclass(frozen=True)
class Wiring:
    operations: Sequence[type[Operation[Any]]] = ()
    #: The eager services, in the order in which they start. The others need no listing.
    services: Sequence[type["Service"]] = ()
    settings: Sequence[type[Settings]] = ()
    extensions: Sequence[Extension] = ()
    #: These surround every request that uses the store, the first outermost.
    around: Sequence[Around] = ()

    def __add__(self, other: "Wiring") -> "Wiring":
        return Wiring(
            [*self.operations, *other.operations],
            [*self.services, *other.services],
            [*self.settings, *other.settings],
            [*self.extensions, *other.extensions],
            [*self.around, *other.around],
        )

    @cached_property
    def by_name(self) -> dict[str, type[Operation[Any]]]:
        return {kind.op: kind for kind in self.operations}
