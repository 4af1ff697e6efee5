"""Coreference resolution and rewriting for English dialogue. Only `__all__` is public."""

from pathlib import Path

# A wheel has `model`, `service` and `ua_format` in this folder; a checkout has them at its top.
if not Path(__file__).with_name("service").is_dir():
    __path__.append(str(Path(__file__).parents[2]))

from dialcoref.model import ModelError, Resolver
from dialcoref.model.rewriting.result import Rewrite
from dialcoref.service.client.awaiting import AsyncClient
from dialcoref.service.client.blocking import Client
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
