"""Part of `dialcoref` under the name that it was first released with."""

from pkgutil import extend_path

from dialcoref import ModelError, Resolver

# A caller's own folder of this name stays importable, even without an `__init__.py`.
__path__ = extend_path(__path__, __name__)
__all__ = ["ModelError", "Resolver"]
