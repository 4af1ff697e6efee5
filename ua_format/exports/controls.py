"""Keeps control characters out of files that people open in a terminal or a spreadsheet."""

import re

_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


def without_controls(text: str) -> str:
    """One character for each, so offsets hold. Tabs and line endings stay."""
    return _CONTROL.sub("\ufffd", text)
