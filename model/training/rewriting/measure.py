"""Restored terms, and how often a rewrite and its verdict are right. It needs no torch."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from dialcoref.model.english.terms import terms
from dialcoref.model.rewriting.chat import Chat
from dialcoref.model.rewriting.result import Rewrite
from dialcoref.model.training.rewriting.pairs import UNKNOWN, LabelledChat


@dataclass(frozen=True)
class FollowUp:
    chat: Chat
    turn: str
    reference: str
    history: str

    @property
    def wanted(self) -> set[str]:
        """The terms that the reference adds, and that the history has."""
        return terms(self.reference) & terms(self.history) - terms(self.turn)

    @property
    def is_standalone(self) -> bool:
        return terms(self.reference) <= terms(self.turn) and UNKNOWN not in self.reference

    def added(self, text: str) -> set[str]:
        return terms(text) - terms(self.turn)

    def is_right(self, text: str) -> bool:
        """It has every wanted term, and adds none that the reference lacks."""
        can_be = UNKNOWN not in self.reference and bool(self.wanted or self.is_standalone)
        return can_be and self.wanted <= self.added(text) <= terms(self.reference)


def follow_ups(chats: Iterable[LabelledChat]) -> Iterator[FollowUp]:
    for chat in chats:
        for index, reference in chat.rewrites.items():
            if index or chat.context:
                asked = Chat.of(chat.messages[: index + 1], chat.context)
                yield FollowUp(asked, chat.text(index), reference, chat.history(index))


def _percent(count: float, total: float) -> float:
    return round(100 * count / total, 1) if total else 0.0


def restored_terms(turns: Sequence[FollowUp], texts: Sequence[str]) -> dict[str, float]:
    """Pooled over the turns, in percent."""
    added = good = wanted = found = 0
    for turn, text in zip(turns, texts, strict=True):
        ours = turn.added(text)
        added, good = added + len(ours), good + len(ours & terms(turn.reference))
        wanted, found = wanted + len(turn.wanted), found + len(ours & turn.wanted)
    precision, recall = good / max(1, added), found / max(1, wanted)
    return {
        "precision": _percent(precision, 1),
        "recall": _percent(recall, 1),
        "f1": _percent(2 * precision * recall, precision + recall),
    }


def report(turns: Sequence[FollowUp], rewrites: Sequence[Rewrite]) -> dict[str, float]:
    pairs = list(zip(turns, rewrites, strict=True))

    def share(
        among: Callable[[FollowUp, Rewrite], bool], holds: Callable[[FollowUp, Rewrite], bool]
    ) -> float:
        chosen = [pair for pair in pairs if among(*pair)]
        return _percent(sum(holds(*pair) for pair in chosen), len(chosen))

    def is_right(turn: FollowUp, rewrite: Rewrite) -> bool:
        return turn.is_right(rewrite.text)

    return restored_terms(turns, [rewrite.text for rewrite in rewrites]) | {
        "repaired": share(lambda t, _: bool(t.wanted) and UNKNOWN not in t.reference, is_right),
        "left_alone": share(lambda t, _: t.is_standalone, lambda _, r: not r.changed),
        "wrong_unflagged": share(
            lambda *_: True, lambda t, r: not is_right(t, r) and r.verdict != "unsure"
        ),
        "unsure": share(lambda *_: True, lambda _, r: r.verdict == "unsure"),
        "standalone_right": share(lambda _, r: r.verdict == "standalone", is_right),
        "rewritten_right": share(lambda _, r: r.verdict == "rewritten", is_right),
    }


def calibration_error(turns: Sequence[FollowUp], rewrites: Sequence[Rewrite]) -> float:
    """The mean gap between confidence and the share that is right, over five bins, in points."""
    gaps = [0.0] * 5
    for turn, rewrite in zip(turns, rewrites, strict=True):
        gaps[min(4, int(5 * rewrite.confidence))] += rewrite.confidence - turn.is_right(
            rewrite.text
        )
    return _percent(sum(map(abs, gaps)), len(turns))
