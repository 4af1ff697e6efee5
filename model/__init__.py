"""From a document to its entities. Only the names listed here are public."""

from dialcoref.model.errors import ModelError
from dialcoref.model.resolver import Resolver

__all__ = ["ModelError", "Resolver"]
