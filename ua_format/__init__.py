"""Documents, their file formats and the scorer. Only the names listed here are public."""

from dialcoref.ua_format.chats.logs import from_messages
from dialcoref.ua_format.document import Document, Entity, Sentence
from dialcoref.ua_format.errors import FormatError
from dialcoref.ua_format.reading import read_documents
from dialcoref.ua_format.scoring.scorer import score
from dialcoref.ua_format.writing import write_documents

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
