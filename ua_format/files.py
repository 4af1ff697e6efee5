"""Reading and writing files of any format, one document at a time."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from ua_format.document import Document
from ua_format.errors import FormatError, quoted
from ua_format.formats import base, conll2012, conll_ua, corefud

FORMATS: dict[str, base.Format] = {
    module.NAME: module for module in (conll_ua, corefud, conll2012)
}


def read_documents(path: str | os.PathLike[str], format: str | None = None) -> Iterator[Document]:
    with open(path, encoding="utf-8", newline="") as lines:
        reader = FORMATS[{".conllua": "conll-ua", ".conllu": "corefud"}.get(Path(path).suffix.lower(), "conll-2012")]
        for block in reader.split(lines):
            yield reader.parse(block, 1)
