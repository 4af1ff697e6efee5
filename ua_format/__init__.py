"""Documents, their file formats and the scorer. Only the names listed here are public."""

from ua_format.document import Document, Entity, Sentence
from ua_format.errors import FormatError
from ua_format.files import read_documents, write_documents
from ua_format.messages import from_messages
from ua_format.scoring.scorer import score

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
