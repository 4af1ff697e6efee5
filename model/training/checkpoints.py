"""One checkpoint for each stage, named after everything that led to it.

A run therefore resumes only its own work, and editing a recipe's last stage keeps the earlier ones.
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import torch
from dialcoref.model.network.network import Network
from dialcoref.model.training.recipe import Corpus, Stage
from dialcoref.model.training.stage import StageRun
from dialcoref.ua_format.document import Document


def fingerprint(
    earlier: object,
    stage: Stage,
    corpora: Mapping[str, Corpus],
    documents: Mapping[str, Sequence[Document]],
) -> str:
    digest = hashlib.sha256(msgspec.json.encode([earlier, msgspec.structs.replace(stage, dev=())]))
    for name in stage.train:
        corpus = corpora[name]
        digest.update(msgspec.json.encode([corpus.scheme, corpus.partial, corpus.teaches]))
        for document in documents[name]:
            speakers = [(s.start, s.turn, s.speaker) for s in document.sentences]
            entities = [(e.spans, e.members, e.referring) for e in document.entities]
            digest.update(msgspec.json.encode([document.words, speakers, entities]))
    return digest.hexdigest()[:16]


def save(path: Path, run: StageRun) -> None:
    state = {"trained": {name: value.data for name, value in run.network.trained().items()}}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    torch.save(state | ({"run": run.state()} if run.done < len(run.steps) else {}), partial)
    partial.replace(path)


def load(path: Path, network: Network) -> dict[str, Any] | None:
    """Load the weights. Returns the optimiser's state, or None if the stage is finished."""
    state = torch.load(path, map_location="cpu", weights_only=True)
    network.load_trained(state["trained"])
    unfinished: dict[str, Any] | None = state.get("run")
    return unfinished


def load_mean(paths: Sequence[Path], network: Network) -> None:
    """Averaging helps only between runs that went on from the same weights."""
    runs = [torch.load(path, map_location="cpu", weights_only=True)["trained"] for path in paths]
    network.load_trained(
        {name: torch.stack([run[name] for run in runs]).mean(dim=0) for name in runs[0]}
    )
