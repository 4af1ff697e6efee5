"""From a document to its entities. Only the names listed here are public."""

from model.errors import ModelError
from model.resolver import Resolver

__all__ = ["ModelError", "Resolver"]
