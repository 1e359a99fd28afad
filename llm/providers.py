"""The provider for an endpoint."""

from .endpoints import Endpoint
from .interface import Provider


def provider_for(endpoint: Endpoint) -> Provider:
    # Imported here, so that a daemon which calls no model builds none of their schemas.
    if endpoint.provider == "codex":
        from .codex import CodexCommand

        return CodexCommand()
    if endpoint.provider == "anthropic":
        from .messages import MessagesServer

        return MessagesServer(endpoint)
    from .chat import ChatServer

    return ChatServer(endpoint)
