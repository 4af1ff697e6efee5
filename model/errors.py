"""The error for a model that cannot be found, prepared, run or trained."""


class ModelError(RuntimeError):
    """Its message says what went wrong and what to do about it."""
