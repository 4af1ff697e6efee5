"""The documents of a key and a response, each of which is a file or a folder."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dialcoref.service.batch.folders import inputs_in, is_folder, without_strays
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.errors import FormatError, quoted
from dialcoref.ua_format.reading import layout_of, read_documents
from dialcoref.ua_format.scoring.scorer import paired_documents


class Side:
    def __init__(self, path: Path, format: str | None) -> None:
        self.path, self._format = path, format
        self.files: dict[Path, list[Path]] = {}
        """A folder's, by their paths in it without the extension, which annotating may change."""
        for file in without_strays(inputs_in(path), format) if is_folder(path) else ():
            if self._may_be_annotated(file):
                self.files.setdefault(file.relative_to(path).with_suffix(""), []).append(file)
        if is_folder(path) and not self.files:
            raise FormatError("the folder has no file to score", file=str(path))

    def _may_be_annotated(self, file: Path) -> bool:
        try:
            return layout_of(file, self._format) != "prose"
        except FormatError:  # Reading it will say why.
            return True

    def documents(self, name: Path | None = None) -> Iterator[Document]:
        """Those of one name in a folder, or all."""
        groups = [self.files[name]] if name else list(self.files.values()) or [[self.path]]
        homes: dict[str, Path] = {}
        for file in (file for group in groups for file in group):
            for document in read_documents(file, self._format):
                if (home := homes.setdefault(document.id, file)) != file:
                    cause = f"the document id {quoted(document.id)} is also used in {home}"
                    raise FormatError(cause, file=str(file))
                yield document


def pairs(key: Side, response: Side) -> Iterator[tuple[Document, Document]]:
    """Two folders that share names are paired file by file. Otherwise ids alone tell."""
    if key.files.keys().isdisjoint(response.files):
        yield from paired_documents(key.documents(), response.documents())
        return
    for side, other in ((key, response), (response, key)):
        for name in sorted(side.files.keys() - other.files.keys()):
            raise FormatError(f"nothing here matches {side.files[name][0]}", file=str(other.path))
    for name in key.files:
        try:
            for gold, guess in paired_documents(key.documents(name), response.documents(name)):
                id = f"{name}: {gold.id}"
                yield replace(gold, id=id), replace(guess, id=id)
        except FormatError as error:
            error.file = error.file or f"{key.files[name][0]} and {response.files[name][0]}"
            raise
