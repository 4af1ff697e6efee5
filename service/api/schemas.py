"""The bodies of requests and answers. The OpenAPI document is made from these."""

from __future__ import annotations

from typing import Annotated, Any

from msgspec import Meta, Struct

from dialcoref.model.engine.findings import Resolution
from dialcoref.model.salience.engine import Salience
from dialcoref.service.settings import Limits
from dialcoref.ua_format.chats.answer import (
    BridgeAnswer,
    DeixisAnswer,
    EntityAnswer,
    Mention,
    Units,
    describe_entities,
    describe_links,
)
from dialcoref.ua_format.chats.messages import Whose


class DialogueRequest(Struct, kw_only=True):
    messages: Any = None
    input: Any = None
    contents: Any = None
    conversations: Any = None
    events: Any = None
    steps: Any = None
    chat_history: Any = None
    history: Any = None
    question: Any = None
    query: Any = None
    message: Any = None
    offsets: Annotated[Units, Meta(description="JavaScript counts in `utf16`.")] = "codepoints"
    salience: Annotated[
        Salience | None,
        Meta(description="If given, even as `{}`, the rule-based baseline answers."),
    ] = None


class ResolveRequest(DialogueRequest, kw_only=True):
    """A dialogue to resolve. Unknown fields are ignored."""

    singletons: Annotated[bool, Meta(description="Include entities mentioned once.")] = True
    explain: Annotated[bool, Meta(description="Add each mention's best candidates.")] = False
    layers: Annotated[bool, Meta(description="Find heads, types, bridging and deixis.")] = True


class RewriteRequest(DialogueRequest, kw_only=True):
    """A dialogue whose last spoken message is to be rewritten. Unknown fields are ignored."""

    min_confidence: Annotated[float, Meta(ge=0, le=1)] | None = None
    unsure_below: Annotated[float, Meta(ge=0, le=1)] | None = None
    of: Annotated[Whose, Meta(description="The last spoken message, or the user's last.")] = "last"
    entities: Annotated[bool, Meta(description="Give each edit its entity's id.")] = True
    context: Annotated[
        list[str] | None, Meta(description="Text that the user can see but nobody said.")
    ] = None


class ResolveAnswer(Struct, omit_defaults=True):
    """The entities of a dialogue, in the order of their first mentions."""

    model: str
    entities: list[EntityAnswer]
    non_referring: list[Mention]
    bridging: list[BridgeAnswer] | None = None
    deixis: list[DeixisAnswer] | None = None


def resolve_answer(model: str, resolution: Resolution, request: ResolveRequest) -> ResolveAnswer:
    described = describe_entities(
        resolution.document,
        units=request.offsets,
        singletons=request.singletons,
        explanations=resolution.explanations(request.offsets) if request.explain else None,
        ready=resolution.described,
    )
    if not resolution.has_layers:
        return ResolveAnswer(model, *described)
    links = describe_links(resolution.document, request.offsets, resolution.link_ends)
    return ResolveAnswer(model, *described, *links)


class Health(Struct):
    status: str


class Info(Struct):
    """What this server runs, and its limits."""

    version: str
    model: str
    model_digest: str
    device: str
    precision: str | None
    min_confidence: float
    unsure_below: float
    jobs: bool
    limits: Limits
    layers: Annotated[bool, Meta(description="It finds heads, types, bridging and deixis.")]
    rewriter: Annotated[bool, Meta(description="False under `--no-rewriter`.")]
