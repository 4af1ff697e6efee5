"""JSON logs, one object a line. Dialogue text never reaches them."""

from __future__ import annotations

import json
import logging
import traceback
from datetime import UTC, datetime

from cachetools import TTLCache

_REPEAT_SECONDS = 10


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[0]:
            # An exception's own message may quote the input, so only its type and place are kept.
            frames = traceback.extract_tb(record.exc_info[2])
            entry["error"] = record.exc_info[0].__name__
            entry["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return json.dumps(entry)


class _WithoutRepeats(logging.Filter):
    """The libraries warn once for each bad socket, so any client could flood the log."""

    def __init__(self) -> None:
        super().__init__()
        self._recent: TTLCache[str, None] = TTLCache(64, _REPEAT_SECONDS)

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name not in ("asyncio", "uvicorn.error"):
            return True
        if (opening := record.getMessage().partition("\n")[0]) in self._recent:
            return False
        self._recent[opening] = None
        return True


def log_as_json() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    handler.addFilter(_WithoutRepeats())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    own = logging.getLogger("dialcoref")
    own.handlers.clear()
    own.propagate = True
    own.setLevel(logging.INFO)
