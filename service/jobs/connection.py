"""From a Redis URL to a client that follows the primary."""

from __future__ import annotations

from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import ConstantBackoff
from redis.connection import parse_url
from redis.retry import Retry

_SENTINEL_SCHEME, _SENTINEL_PORT = "redis+sentinel", 26379
# The store reads replies in their default shapes.
_IGNORED_OPTIONS = ("protocol", "decode_responses", "legacy_responses")
# A retry connects anew, and so finds the new primary once the old one answers READONLY.
_NOT_ACTED_ON = (redis.ConnectionError, redis.ReadOnlyError)


def _options(url: str, patient: bool) -> dict[str, Any]:
    retried = (*_NOT_ACTED_ON, redis.TimeoutError) if patient else _NOT_ACTED_ON
    return {
        "retry": Retry(ConstantBackoff(0.5 if patient else 0.05), -1 if patient else 1, retried),
        "retry_on_error": list(retried),
        "socket_connect_timeout": 1,
        "socket_timeout": 30 if patient else 5,
        **{name: value for name, value in parse_url(url).items() if name not in _IGNORED_OPTIONS},
    }


def _through_sentinels(url: str) -> Any:
    """`redis+sentinel://[user:password@]host[:port],…/service[/db][?sentinel_password=…]`"""
    parts = urlsplit(url)
    login, _, hosts = parts.netloc.rpartition("@")
    service, _, db = parts.path.strip("/").partition("/")
    addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
    if not service or not all(address.hostname for address in addresses):
        raise ValueError("it needs the sentinels and the service's name")
    # Never patient: only a new command asks the sentinels, and a retry keeps to the dead primary.
    options = _options(f"redis://{login}@/{db}?{parts.query}", patient=False)
    own = {"password": options.pop("sentinel_password", None), "socket_timeout": 1}
    sentinels = [(str(at.hostname), at.port or _SENTINEL_PORT) for at in addresses]
    return redis.Sentinel(sentinels, sentinel_kwargs=own, **options).master_for(service)


def connect(url: str, patient: bool = False) -> Any:
    """Raises ValueError for a bad URL. Nothing is sent before the first command.

    A patient client waits for Redis without end, so that a worker keeps its document.
    """
    if urlsplit(url).scheme == _SENTINEL_SCHEME:
        client = _through_sentinels(url)
    else:
        client = redis.Redis(connection_pool=redis.ConnectionPool(**_options(url, patient)))
    try:
        client.connection_pool.make_connection()
    except (TypeError, redis.RedisError) as error:
        raise ValueError("it has an unknown option") from error
    return client
