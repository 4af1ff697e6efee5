"""A trained model's encoder, held still, so that each window is encoded only once."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache, cached
from safetensors.numpy import load_file

from dialcoref.model.loading import ModelChoice, load
from dialcoref.model.network.network import Network
from dialcoref.model.ranking.backend import Floats
from dialcoref.model.ranking.windows import Integers
from dialcoref.model.store.folder import WEIGHTS, ModelFolder


class FrozenEncoder:
    def __init__(self, folder: ModelFolder, device: str, threads: int | None) -> None:
        self.folder = folder
        self._backend = load(
            ModelChoice(folder.path, device, threads=threads, vectors_on_host=True)
        ).backend
        self._encoded: dict[bytes, Floats] = {}

    def copy_into(self, network: Network) -> None:
        stored = load_file(self.folder.path / WEIGHTS)
        encoder = {name: value for name, value in stored.items() if name.startswith("encoder.")}
        network.load_trained({**network.trained(), **encoder})

    def __call__(self, windows: Sequence[Integers]) -> list[Floats]:
        assert self._backend
        for ids in windows:
            if ids.tobytes() not in self._encoded:
                self._encoded[ids.tobytes()] = self._backend.encode([ids])[0].astype(np.float16)
        return [self._encoded[ids.tobytes()].astype(np.float32) for ids in windows]


@cached(LRUCache(1), key=lambda folder, device, _: (folder.resolver.digest, device))
def frozen_encoder(folder: ModelFolder, device: str, threads: int | None) -> FrozenEncoder:
    """Runs in one process share what has been encoded."""
    return FrozenEncoder(folder, device, threads)
