"""Coreference resolution and rewriting for English dialogue. Only `__all__` is public."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

# A wheel has `model`, `service` and `ua_format` in this folder; a checkout has them at its top.
if not Path(__file__).with_name("service").is_dir():
    __path__.append(str(Path(__file__).parents[2]))

from dialcoref.model import ModelError, Resolver
from dialcoref.model.rewriting.result import Rewrite
from dialcoref.service.client.errors import (
    InvalidRequestError,
    ServiceError,
    UnauthorizedError,
    UnavailableError,
)
from dialcoref.ua_format import (
    Document,
    Entity,
    FormatError,
    Sentence,
    from_messages,
    read_documents,
    score,
    write_documents,
)

if TYPE_CHECKING:
    from dialcoref.service.client.awaiting import AsyncClient
    from dialcoref.service.client.blocking import Client
else:
    # httpx takes long to import, and most commands never need it.
    _CLIENTS = {"AsyncClient": "awaiting", "Client": "blocking"}

    def __getattr__(name: str) -> type:
        if name not in _CLIENTS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"dialcoref.service.client.{_CLIENTS[name]}"), name)

    def __dir__() -> list[str]:
        return sorted([*globals(), *_CLIENTS])


__all__ = [
    "AsyncClient",
    "Client",
    "Document",
    "Entity",
    "FormatError",
    "InvalidRequestError",
    "ModelError",
    "Resolver",
    "Rewrite",
    "Sentence",
    "ServiceError",
    "UnauthorizedError",
    "UnavailableError",
    "from_messages",
    "read_documents",
    "score",
    "write_documents",
]
