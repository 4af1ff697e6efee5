"""The path under which a proxy offers this server."""

from __future__ import annotations

from dialcoref.service.api.backend import backend_of
from dialcoref.service.api.bodies import AnyRequest
from dialcoref.service.settings import ROOT_PATH


def prefix_of(request: AnyRequest) -> str:
    """Empty if there is none, or if nobody has named it."""
    told = request.headers.get("x-forwarded-prefix", "").rstrip("/")
    return backend_of(request).settings.root_path or (told if ROOT_PATH.fullmatch(told) else "")
