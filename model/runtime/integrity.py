"""Tells whether prepared graphs are as they were written, and whether a device runs them right."""

from __future__ import annotations

import zlib
from pathlib import Path

import msgspec
import numpy as np
from tokenizers import Tokenizer

from dialcoref.model.errors import ModelError
from dialcoref.model.ranking.backend import Floats
from dialcoref.model.ranking.windows import Integers
from dialcoref.model.store.pretrained import TOKENIZER

KNOWN_SENTENCE = "The lamp broke, so I sent it back."
_RECORD = "record.json"
_BLOCK_BYTES = 2**20
# Processors and precisions agree far better than this, and a broken kernel far worse.
_LEAST_COSINE = 0.9


class _Record(msgspec.Struct):
    checksums: dict[str, int]
    known_answer: list[list[float]]
    """The encoder's vectors for `KNOWN_SENTENCE`, on the processor that prepared it."""


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
    return checksum


def known_ids(graphs: Path) -> Integers:
    try:
        tokenizer = Tokenizer.from_file(str(graphs / TOKENIZER))
    except Exception as error:  # It has no class of its own.
        raise ModelError(f"{graphs / TOKENIZER} is damaged. Delete {graphs} and retry.") from error
    tokenizer.no_padding()
    return np.array(tokenizer.encode(KNOWN_SENTENCE).ids, dtype=np.int64)


def write_record(graphs: Path, known_answer: Floats) -> None:
    checksums = {path.name: _checksum(path) for path in graphs.iterdir()}
    record = _Record(checksums, known_answer.astype(float).round(3).tolist())
    (graphs / _RECORD).write_bytes(msgspec.json.encode(record))


def _record(graphs: Path) -> _Record:
    return msgspec.json.decode((graphs / _RECORD).read_bytes(), type=_Record)


def is_whole(graphs: Path) -> bool:
    try:
        return all(_checksum(graphs / name) == c for name, c in _record(graphs).checksums.items())
    except (OSError, msgspec.DecodeError):
        return False


def has_record(graphs: Path) -> bool:
    """The first release wrote none."""
    return (graphs / _RECORD).exists()


def check_answer(graphs: Path, answer: Floats, device: str) -> None:
    known = np.array(_record(graphs).known_answer) if has_record(graphs) else answer
    # Centred, since a few huge dimensions are alike for every word.
    ours, theirs = ((vectors - vectors.mean(axis=0)).ravel() for vectors in (answer, known))
    if not ours @ theirs > _LEAST_COSINE * np.linalg.norm(ours) * np.linalg.norm(theirs):
        raise ModelError(f"on {device}, the model in {graphs} gets a known sentence wrong")
