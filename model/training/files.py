"""Which files and documents a recipe's corpus names."""

from __future__ import annotations

from fnmatch import fnmatchcase
from glob import glob
from pathlib import Path

from dialcoref.model.errors import ModelError
from dialcoref.model.training.recipe import Corpus

_BUILT_IN = "builtin:"


def matching_files(name: str, corpus: Corpus, data: Path) -> list[Path]:
    files = []
    for pattern in corpus.files:
        root = Path(__file__).parent if pattern.startswith(_BUILT_IN) else data
        names = glob(pattern.removeprefix(_BUILT_IN), root_dir=root, recursive=True)
        if not (paths := [root / name for name in sorted(names) if (root / name).is_file()]):
            raise ModelError(f"corpus {name!r}: no file under {root} matches {pattern!r}")
        files += paths
    return files


def is_chosen(id: str, corpus: Corpus) -> bool:
    is_taken = any(fnmatchcase(id, pattern) for pattern in corpus.documents)
    return is_taken and not any(fnmatchcase(id, pattern) for pattern in corpus.exclude)
