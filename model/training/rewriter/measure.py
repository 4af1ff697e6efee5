"""How often a rewrite and its verdict are right, and the terms that it restores. No torch."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from dialcoref.model.english.terms import terms
from dialcoref.model.rewriting.chat import Chat
from dialcoref.model.rewriting.result import UNSURE_KINDS, Rewrite
from dialcoref.model.training.rewriter.labels import Key, Situation


@dataclass(frozen=True)
class Case:
    """A turn with a reference rewrite."""

    chat_id: str
    chat: Chat
    label: str | None
    reference: str
    is_writable: bool

    def added(self, text: str) -> set[str]:
        return terms(text) - terms(self.chat.message.text)

    @property
    def wanted(self) -> set[str]:
        """The terms that the reference adds, and that the history has."""
        earlier = self.chat.messages[:-1]
        said = " ".join(f"{message.text} {message.name or ''}" for message in earlier)
        return self.added(self.reference) & terms(said)

    @property
    def needs_repair(self) -> bool:
        return self.is_writable and bool(self.wanted)

    def is_right(self, text: str) -> bool:
        """It has every wanted term, and adds none that the reference lacks."""
        can_be = self.is_writable and bool(self.wanted or not self.added(self.reference))
        return can_be and self.wanted <= self.added(text) <= terms(self.reference)


@dataclass(frozen=True)
class KeyedCase(Case):
    """A turn whose key says which words a rewrite must have, and which it must not add."""

    key: Key

    @property
    def needs_repair(self) -> bool:
        return bool(self.key.must) and not self.key.optional

    def is_right(self, text: str) -> bool:
        written, typed = text.lower(), self.chat.message.text.lower()
        must_not = self.key.must_not
        if not self.is_writable or any(
            w in written and w not in typed for w in map(str.lower, must_not)
        ):
            return False
        if not self.added(text) and not self.needs_repair:
            return True
        return bool(self.key.must) and all(
            any(w.lower() in written for w in own) for own in self.key.must
        )


def cases(situations: Iterable[Situation]) -> Iterator[Case]:
    for situation in situations:
        for turn in situation.turns:
            chat = Chat.of([*situation.history, turn.message], situation.context)
            is_writable = turn.kinds[0] not in UNSURE_KINDS
            fields = situation.chat, chat, turn.label, turn.rewrite, is_writable
            yield KeyedCase(*fields, turn.key) if turn.key else Case(*fields)


def _percent(count: float, total: float) -> float:
    return round(100 * count / total, 1) if total else 0.0


def restored_terms(turns: Sequence[Case], texts: Sequence[str]) -> dict[str, float]:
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


def shares(turns: Sequence[tuple[bool, bool, bool]]) -> dict[str, float]:
    """In percent, from whether each turn was saved, is right, and needed repair."""
    saved = [is_right for is_saved, is_right, _ in turns if is_saved]
    repairs = [is_right for _, is_right, needed in turns if needed]
    return {
        "saved": _percent(len(saved), len(turns)),
        "wrong": _percent(saved.count(False), len(saved)),
        "repaired": _percent(sum(repairs), len(repairs)),
    }


def report(turns: Sequence[Case], rewrites: Sequence[Rewrite]) -> dict[str, float]:
    pairs = zip(turns, rewrites, strict=True)
    return shares([(r.verdict != "unsure", t.is_right(r.text), t.needs_repair) for t, r in pairs])


def calibration_error(turns: Sequence[Case], rewrites: Sequence[Rewrite]) -> float:
    """The mean gap between confidence and the share that is right, over five bins, in points."""
    gaps = [0.0] * 5
    for turn, own in zip(turns, rewrites, strict=True):
        gaps[min(4, int(5 * own.confidence))] += own.confidence - turn.is_right(own.text)
    return _percent(sum(map(abs, gaps)), len(turns))
