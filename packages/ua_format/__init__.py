"""Part of `dialcoref` under the name that it was first released with."""

from pkgutil import extend_path

from dialcoref import (
    Document,
    Entity,
    FormatError,
    Sentence,
    from_messages,
    read_documents,
    score,
    write_documents,
)

# A caller's own folder of this name stays importable, even without an `__init__.py`.
__path__ = extend_path(__path__, __name__)
__all__ = [
    "Document",
    "Entity",
    "FormatError",
    "Sentence",
    "from_messages",
    "read_documents",
    "score",
    "write_documents",
]
