"""The error for input that cannot be read."""


class FormatError(ValueError):
    """Bad input, with its cause and, where known, its file and line."""

    def __init__(self, cause: str, line: int | None = None, file: str | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.line = line
        self.file = file

    def __str__(self) -> str:
        place = [self.file] if self.file else []
        if self.line is not None:
            place.append(f"line {self.line}")
        return f"{', '.join(place)}: {self.cause}" if place else self.cause


class UnknownFormatError(FormatError):
    """A file of another kind altogether."""


class TooLongError(FormatError):
    """Input past a stated limit."""


def quoted(text: str, limit: int = 40) -> str:
    """Input text made safe and short enough for a message."""
    return repr(text if len(text) <= limit else text[:limit] + "…")
