"""The rewriter. It works in steps, as an engine does, so it can share a server's queue."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from dialcoref.model.engine.protocol import Steps
from dialcoref.model.english.terms import terms
from dialcoref.model.ranking.decoding import softmax
from dialcoref.model.rewriting import confidence
from dialcoref.model.rewriting.chat import Chat
from dialcoref.model.rewriting.choice import Choice, choose
from dialcoref.model.rewriting.decoding import Decoder, decode
from dialcoref.model.rewriting.prompt import History, Prompter, Turn
from dialcoref.model.rewriting.result import (
    KINDS,
    NEEDING_NOTHING,
    UNSURE_KINDS,
    Change,
    Doubt,
    Kind,
    Rewrite,
    Suggestion,
    outcome,
)
from dialcoref.model.rewriting.sources import Sources, entity_of
from dialcoref.model.rewriting.spelling import Ids, Speller
from dialcoref.model.rewriting.vocabulary import vocabulary_of
from dialcoref.model.store.manifest import GeneratorManifest
from dialcoref.ua_format.document import Document


def _terms_of(turn: Turn) -> set[str]:
    return terms(" ".join(word.atom.text for word in turn.words))


@dataclass
class Writing:
    chat: Chat
    history: History
    turn: Turn
    settings: GeneratorManifest
    remaining: int
    kinds: dict[Kind, float] = field(default_factory=dict)
    choice: Choice | None = None

    @property
    def changes(self) -> Sequence[Change]:
        return self.choice.changes if self.choice else ()

    @property
    def kind(self) -> Kind:
        kinds = self.kinds
        nothing, unwritable = (
            sum(map(kinds.__getitem__, k)) for k in (NEEDING_NOTHING, UNSURE_KINDS)
        )
        if unwritable > max(nothing, kinds["follow_up"]):
            return max(UNSURE_KINDS, key=kinds.__getitem__)
        if kinds["follow_up"] >= self.settings.need_threshold:
            return "follow_up"
        return max(NEEDING_NOTHING, key=kinds.__getitem__)

    @property
    def evidence(self) -> list[float]:
        said = len(_terms_of(self.turn))
        if self.choice:
            return confidence.edited(self.kinds, said, self.choice)
        return confidence.left_alone(self.kinds, said)

    def result(
        self, min_confidence: float, unsure_below: float, resolved: Document | None = None
    ) -> Rewrite:
        """Only with the `resolved` chat are the edits' entities those of the resolver."""
        if not self.kinds:  # No word was typed.
            return self._without_words(unsure_below)
        calibration, document = self.settings.calibration, resolved or self.chat.document
        weights = calibration.edited if self.changes else calibration.left_alone
        chance = confidence.probability_right(self.evidence, weights)
        sourced = [change for change in self.changes if change.sources] or self.changes
        withheld = [change for change in sourced if change.confidence < min_confidence]
        made = [
            change._replace(entity=entity_of(document, change.sources))
            # Changed function words only serve the whole.
            for change in (sourced if withheld else self.changes)
            if change not in withheld
        ]
        doubts = [
            Doubt(
                change.place, [Suggestion(change.replacement.strip(), round(change.confidence, 3))]
            )
            for change in withheld or sorted(sourced, key=lambda change: change.confidence)[:1]
        ]
        doubts += map(Doubt, self.turn.passed_over)
        # A change has no confidence where its word is one of several that T5 spells alike.
        is_a_guess = not all(change.confidence for change in self.changes)
        chance *= not (withheld or is_a_guess or self.turn.passed_over)
        return outcome(self.chat, made, doubts, chance, unsure_below, self.kind)

    def _without_words(self, unsure_below: float) -> Rewrite:
        """An emoji or an attachment may answer anything, and the generator cannot read either."""
        if self.chat.message.text.strip() or self.chat.message.has_attachment:
            return outcome(self.chat, (), (), 0.0, unsure_below, "unknown")
        return outcome(self.chat, (), (), 1.0, unsure_below, "complete")


class Generator:
    def __init__(
        self, read: Callable[[Ids, Ids], Decoder], speller: Speller, settings: GeneratorManifest
    ) -> None:
        """`read` takes a history and a turn."""
        self._read, self._speller, self.settings = read, speller, settings
        self._prompter = Prompter(speller, settings.architecture.history_subwords)

    def begin(self, chat: Chat) -> Writing:
        earlier = chat.messages[:-1]
        turn = self._prompter.turn(len(earlier), chat.message)
        history = self._prompter.history(earlier, chat.context, chat.speaker, _terms_of(turn))
        subwords = len(history.ids) + len(turn.ids) if turn.words else 0
        return Writing(chat, history, turn, self.settings, subwords)

    def advance(self, works: Sequence[Steps]) -> int:
        work, speller = works[0], self._speller
        assert isinstance(work, Writing)
        history, turn = work.history, work.turn
        decoder = self._read(history.ids, turn.ids)
        work.kinds = dict(zip(KINDS, softmax(decoder.kinds).tolist(), strict=True))
        if work.kind == "follow_up":
            typed = tuple(id for word in turn.words for id in speller.of(word.atom))
            words = vocabulary_of(speller, history, [turn])
            candidates = decode(decoder, words, typed, history.ids)
            work.choice = choose(speller, turn, candidates, Sources(history, turn))
        work.remaining = 0
        return 1

    def write(self, chat: Chat) -> Writing:
        work = self.begin(chat)
        if work.remaining:
            self.advance([work])
        return work
