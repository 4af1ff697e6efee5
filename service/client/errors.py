"""What a call to a server can raise."""

from __future__ import annotations


class ServiceError(Exception):
    """The server did not give what was asked for.

    `status` is None if it did not answer. `kind` is the problem's name, such as `limit-exceeded`.
    """

    def __init__(
        self,
        detail: str,
        status: int | None = None,
        kind: str | None = None,
        field: str | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(detail)
        self.status, self.kind, self.field, self.retry_after = status, kind, field, retry_after


class InvalidRequestError(ServiceError):
    """The same request would be refused again."""


class UnauthorizedError(InvalidRequestError):
    """The API key is missing or wrong."""


class UnavailableError(ServiceError):
    """The server is unreachable, too slow, starting or overloaded. Later it may work."""
