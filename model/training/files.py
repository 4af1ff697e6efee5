"""What every corpus of a recipe says: which files and documents it is."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase
from glob import glob
from pathlib import Path
from typing import ClassVar

from msgspec import Struct

from dialcoref.model.errors import ModelError

_BUILT_IN = "builtin:"
_MOVED = "builtin:rewriting/", "builtin:rewriter/"  # Released recipes have the first.


# Defaults are left out of digests, so that a new option repeats no step.
class Corpus(
    Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, tag_field="teaches"
):
    """A task adds its own options, in a subclass whose tag is the value of `teaches`."""

    TASK: ClassVar[str]
    files: tuple[str, ...]
    """Glob patterns under the data folder; `builtin:chat/*` is the project's own dialogues."""
    documents: tuple[str, ...] = ("*",)
    """Glob patterns for the document ids to take."""
    exclude: tuple[str, ...] = ()
    teacher: str | None = None
    """A model whose answers replace any annotation that the files have.

    `self` is the network as it stands before the first stage that reads this corpus, and
    `recipe:NAME` is what that recipe makes.
    """

    @property
    def teaches(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def patterns(self) -> tuple[str, ...]:
        """For all the files that reading it opens."""
        return self.files


def matching_files(name: str, patterns: Iterable[str], data: Path) -> list[Path]:
    files = []
    for pattern in patterns:
        pattern = pattern.replace(*_MOVED)
        root = Path(__file__).parent if pattern.startswith(_BUILT_IN) else data
        names = glob(pattern.removeprefix(_BUILT_IN), root_dir=root, recursive=True)
        if not (paths := [root / name for name in sorted(names) if (root / name).is_file()]):
            raise ModelError(f"corpus {name!r}: no file under {root} matches {pattern!r}")
        files += paths
    return files


def is_chosen(id: str, corpus: Corpus) -> bool:
    is_taken = any(fnmatchcase(id, pattern) for pattern in corpus.documents)
    return is_taken and not any(fnmatchcase(id, pattern) for pattern in corpus.exclude)
