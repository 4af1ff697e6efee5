"""The OpenAPI document. Its schemas are generated from the types that the routes use."""

from __future__ import annotations

from importlib.metadata import version
from typing import Any

import msgspec

from dialcoref.model.rewriting.result import Rewrite
from dialcoref.service.api.problems import MEDIA_TYPE, Kind, ProblemDetails
from dialcoref.service.api.schemas import (
    Health,
    Info,
    ResolveAnswer,
    ResolveRequest,
    RewriteRequest,
)
from dialcoref.service.api.uploads import FIELDS
from dialcoref.service.jobs.status import Job
from dialcoref.ua_format.chats.logs import LOG_KEYS, REQUEST_KEYS

Json = dict[str, Any]

_TYPES = (ResolveRequest, RewriteRequest, ResolveAnswer, Rewrite, Job, Health, Info, ProblemDetails)
_REFERENCE = "#/components/schemas/{name}"
_RESOLVE_EXAMPLE = {
    "messages": [
        {"role": "user", "name": "Ada", "content": "I sent you the map."},
        {"role": "assistant", "content": "I lost it. Can you resend it?"},
    ]
}
_REWRITE_EXAMPLE = {
    "messages": [
        {"role": "user", "content": "Tell me about the travel plan."},
        {"role": "user", "content": "Does it cover skiing?"},
    ]
}
_LABEL = {"type": ["string", "integer", "null"]}
_TEXT_TYPE = {"enum": ["text", "input_text", "output_text", None]}
_PART = {
    "description": "Only text is read. The other kinds of each SDK are skipped too.",
    "type": ["string", "object"],
    "anyOf": [
        {
            "required": ["text"],
            "properties": {
                "type": _TEXT_TYPE,
                "text": {"type": "string"},
            },
        },
        {
            "properties": {"type": _TEXT_TYPE, "text": {"type": "null"}},
            "additionalProperties": False,
        },
        {
            "required": ["type"],
            "properties": {
                "type": {"enum": ["image_url", "image", "file", "tool_use", "tool_result"]}
            },
        },
    ],
}
_MESSAGE = {
    "title": "Message",
    "description": "In OpenAI's shape. Anthropic's, LangChain's and others are read too.",
    "type": "object",
    "properties": {
        "role": _LABEL,
        "name": _LABEL,
        "content": {"type": ["string", "array", "null"], "items": _PART},
    },
    "anyOf": [
        {"required": ["content"], "properties": {"content": {"type": ["string", "array"]}}},
        *(
            {
                "required": [key],
                "properties": {key: {"type": ["string", "integer"]}},
                "anyOf": [{"required": ["content"]}, {"maxProperties": 1}],
            }
            for key in ("role", "name")
        ),
    ],
}
_LOG = {
    "description": f"Oldest first. It may also be named {', '.join(LOG_KEYS[1:])}.",
    "type": "array",
    "items": {"$ref": _REFERENCE.format(name="Message")},
}
_DIALOGUE_ERRORS = (400, 401, 408, 413, 422, 429, 503)
_JOB_ERRORS = (401, 404, 503)


def _json(schema: type, media_type: str = "application/json", **more: Any) -> Json:
    return {media_type: {"schema": {"$ref": _REFERENCE.format(name=schema.__name__)}, **more}}


def _operation(
    id: str,
    summary: str,
    answer: Json | None,
    errors: tuple[int, ...],
    status: int = 200,
    **more: Any,
) -> Json:
    responses: Json = {
        str(status): {"description": "Success"} | ({"content": answer} if answer else {})
    }
    for code in errors:
        kinds = [f"`{kind.slug}`: {kind.value[1]}." for kind in Kind if kind.value[0] == code]
        responses[str(code)] = {
            "description": " ".join(kinds),
            "content": _json(ProblemDetails, MEDIA_TYPE),
        }
    if 429 in errors:
        responses["429"]["headers"] = {"Retry-After": {"schema": {"type": "integer"}}}
    is_open: Json = {} if 401 in errors else {"security": []}
    return {"operationId": id, "summary": summary, "responses": responses, **is_open, **more}


def _paths() -> Json:
    def body(content: Json) -> Json:
        return {"requestBody": {"required": True, "content": content}}

    text = {"text/plain": {"schema": {"type": "string"}}}
    job_id = [{"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}]
    fields = {"file": {"type": "string", "format": "binary"}} | {
        name: {"type": "string", "default": ""} | ({"enum": ["", *values]} if values else {})
        for name, values in FIELDS.items()
    }
    form = {"schema": {"type": "object", "required": ["file"], "properties": fields}}
    operations = {
        ("/v1/resolve", "post"): _operation(
            "resolve",
            "Find a dialogue's entities",
            _json(ResolveAnswer),
            _DIALOGUE_ERRORS,
            **body(_json(ResolveRequest, example=_RESOLVE_EXAMPLE)),
        ),
        ("/v1/rewrite", "post"): _operation(
            "rewrite",
            "Make the last spoken message stand alone",
            _json(Rewrite),
            (*_DIALOGUE_ERRORS, 501),
            **body(_json(RewriteRequest, example=_REWRITE_EXAMPLE)),
        ),
        ("/v1/jobs", "post"): _operation(
            "submitJob",
            "Queue a file for annotation",
            _json(Job),
            _DIALOGUE_ERRORS,
            202,
            **body({"multipart/form-data": form}),
        ),
        ("/v1/jobs/{id}", "get"): _operation(
            "getJob", "A job's progress", _json(Job), _JOB_ERRORS, parameters=job_id
        ),
        ("/v1/jobs/{id}", "delete"): _operation(
            "deleteJob",
            "Cancel a live job, or erase an ended one",
            None,
            _JOB_ERRORS,
            204,
            parameters=job_id,
        ),
        ("/v1/jobs/{id}/result", "get"): _operation(
            "getResult", "The annotated file", text, (*_JOB_ERRORS, 409), parameters=job_id
        ),
        ("/v1/info", "get"): _operation(
            "info", "The model and the limits", _json(Info), (401, 503)
        ),
        ("/health/live", "get"): _operation("live", "The process answers", _json(Health), ()),
        ("/health/ready", "get"): _operation("ready", "The model is loaded", _json(Health), (503,)),
        ("/metrics", "get"): _operation("metrics", "Prometheus metrics", text, (401,)),
    }
    paths: Json = {}
    for (path, method), operation in operations.items():
        paths.setdefault(path, {})[method] = operation
    return paths


def document(needs_key: bool) -> Json:
    _, schemas = msgspec.json.schema_components(_TYPES, ref_template=_REFERENCE)
    schemas["Message"] = _MESSAGE
    for request in ("ResolveRequest", "RewriteRequest"):
        own = {k: v for k, v in schemas[request]["properties"].items() if k not in REQUEST_KEYS}
        schemas[request] |= {"properties": {"messages": _LOG, **own}, "required": ["messages"]}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "dialcoref",
            "version": version("dialcoref"),
            "description": "Coreference resolution for English dialogue.",
        },
        # Relative to this document, so that it holds behind a proxy's prefix.
        "servers": [{"url": "."}],
        "paths": _paths(),
        "components": {
            "schemas": schemas,
            "securitySchemes": {"apiKey": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"apiKey": []}] if needs_key else [],
    }
