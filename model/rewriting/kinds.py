"""What a turn can need."""

from typing import Literal, get_args

Kind = Literal["complete", "social", "follow_up", "about_answer", "unknown", "foreign"]
KINDS: tuple[Kind, ...] = get_args(Kind)
"""In the order of the generator's scores."""
NEEDING_NOTHING: tuple[Kind, ...] = ("complete", "social")
UNWRITABLE: tuple[Kind, ...] = ("about_answer", "unknown", "foreign")
