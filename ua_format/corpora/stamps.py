"""Patterns for the ways in which transcripts spell a time."""

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
TIME = (
    r"(?:\d{1,3}:\d\d?(?::\d\d?)?(?:[.,:;]\d{1,6})?"
    r"|\d\d?\.\d\d(?:\.\d\d)?(?=[ \u202f]?[AaPp\])-])|\d\d?h\d\d)"
    r"(?:[ \u202f\xa0]?[AaPp]\.? ?[Mm]\b\.?)?(?:Z|[+-]\d\d:?\d\d(?![:\d])| ?UTC)?"
)
DATE = (
    r"(?:\d{1,4}[./-]\d\d?[./-]\d{1,4}|(?i:today|yesterday)"
    rf"|{_MONTH} \d\d?,? \d{{4}}|\d\d?[ -]{_MONTH}[ -]\d{{2,4}})"
)
_SECONDS = r"\d{1,6}\.\d{1,3}s?"
_UNTIL = r"[ \t]?(?:-->|->|[-–])[ \t]?"
_WHEN = rf"(?:{DATE}(?:,? (?:at )?|T))?{TIME}(?:{_UNTIL}{TIME})?"
STAMP = rf"(?:[\[(]{_WHEN}[\])]|{_WHEN}|[\[(]{_SECONDS}(?:{_UNTIL}{_SECONDS})?[\])])"
"""A time or a span of time, perhaps with a date, perhaps in brackets."""


def bare(stamp: str | None) -> str | None:
    """Without brackets, and only its start."""
    return stamp.strip("[]() \t").partition("->")[0].rstrip(" -") if stamp else None
