"""Errors that a user can act on. Each message names the cause and, where there is one, the fix."""


class PluginError(Exception):
    """The base of every error that esplugin raises deliberately."""


class InputError(PluginError):
    """A file, record or option is invalid."""


class NotFoundError(PluginError):
    """The requested index, page or ad doesn't exist."""


class RefusedError(PluginError):
    """The operation is unsafe in the current state, and nothing was changed."""


class EngineError(PluginError):
    """The engine couldn't be started or reached, or it rejected a request."""

    def __init__(self, message: str, status: int | None = None, kind: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        """The HTTP status, if there was a response."""
        self.kind = kind
        """The server's error type, such as `index_not_found_exception`."""
