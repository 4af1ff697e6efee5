"""The learned rewriter. It works in steps, as an engine does, so it can share a server's queue."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod
from zlib import crc32

from dialcoref.model.engine.protocol import Steps
from dialcoref.model.english.lexicon import Form, form_of
from dialcoref.model.ranking.backend import Backend
from dialcoref.model.ranking.windows import WindowCutter
from dialcoref.model.rewriting.chat import Chat
from dialcoref.model.rewriting.released.confidence import probability_right
from dialcoref.model.rewriting.released.cues import Cues
from dialcoref.model.rewriting.released.decoding import Draft, Proposal, draft
from dialcoref.model.rewriting.released.entities import Entities
from dialcoref.model.rewriting.released.excerpt import excerpt, stretches
from dialcoref.model.rewriting.released.fitting import fitted, piece_text
from dialcoref.model.rewriting.released.script import Piece
from dialcoref.model.rewriting.released.second_opinion import checked
from dialcoref.model.rewriting.released.wording import Wording
from dialcoref.model.rewriting.result import Change, Doubt, Rewrite, Suggestion, outcome
from dialcoref.model.store.manifest import RewriterManifest
from dialcoref.ua_format.chats.messages import place_of
from dialcoref.ua_format.document import Place

_MOST_STRETCHES = 6
_POINTING = (Form.HE, Form.SHE, Form.IT, Form.THEY, Form.THIS, Form.THESE)


def _stretch_place(cues: Cues) -> Place:
    """All of the stretch that is in the text part where it ends."""
    places, turn = cues.chat.document.places, cues.excerpt.turn
    last = places[turn[-1]]
    first = next(places[word] for word in turn if places[word].part == last.part)
    return last._replace(start=first.start)


def _entity(cues: Cues, proposal: Proposal) -> str:
    spans = [cues.spans[index] for index in proposal.copied]
    if len(spans) == 1 and spans[0] in cues.mention_at:
        return cues.mention_at[spans[0]].entity.id
    return f"w{crc32(repr(spans).encode()):08x}"


@dataclass
class Editing:
    chat: Chat
    entities: Entities
    settings: RewriterManifest
    min_confidence: float
    unsure_below: float
    unread: deque[Cues]
    passed_over: list[Place]
    """Where a long message points back, past the stretches that are read."""
    drafts: list[Draft] = field(default_factory=list)

    @property
    def remaining(self) -> int:
        return sum(len(cues.excerpt.ids) for cues in self.unread)

    def result(self) -> Rewrite:
        wording = Wording(self.chat, self.entities)
        changes: list[Change] = []
        doubts, confidences = [], [0.0] * bool(self.passed_over)
        for found in self.drafts:
            made, doubted, confidence = self._judge(found, wording)
            for change in made:
                last = changes[-1].place if changes else None
                if not last or last.part != change.place.part or last.end <= change.place.start:
                    changes.append(change)
            doubts += doubted
            confidences.append(confidence)
        doubts += map(Doubt, self.passed_over)
        return outcome(self.chat, changes, doubts, prod(confidences), self.unsure_below)

    def _judge(self, found: Draft, wording: Wording) -> tuple[list[Change], list[Doubt], float]:
        cues, changes, doubts = found.cues, [], []

        def suggestions(proposal: Proposal) -> list[Suggestion]:
            _, _, article, lower_case = proposal.pieces[0]
            return [
                Suggestion(
                    piece_text(cues, wording, Piece(choice, "", article, lower_case)), round(p, 3)
                )
                for choice, p in proposal.alternatives
            ]

        kept = []
        for proposal in found.proposals:
            if proposal.is_missing or (
                proposal.copied and proposal.confidence < self.min_confidence
            ):
                start = cues.excerpt.turn.start + proposal.gap
                words = start, start + proposal.replaced
                place = (
                    place_of(self.chat.document, words)
                    if proposal.replaced
                    else _stretch_place(cues)
                )
                doubts.append(Doubt(place, suggestions(proposal)))
            else:
                kept.append(proposal)
        # A changed function word only serves some other edit.
        kept = kept if any(proposal.copied for proposal in kept) else []
        for proposal in kept:
            if not (fit := fitted(cues, wording, proposal)):
                continue
            place, text = fit
            if text.lower() != place.content[place.start : place.end].lower():
                sources = [place_of(self.chat.document, cues.spans[n]) for n in proposal.copied]
                changes.append(
                    Change(place, text, _entity(cues, proposal), proposal.confidence, sources)
                )
        confidence = probability_right(found, self.settings)
        if doubts:  # At the model's own threshold, an edit left unmade is always `unsure`.
            ceiling = max(0.0, self.settings.unsure_below - 0.001)
            return changes, doubts, min(ceiling, (1 - found.need) * confidence)
        if confidence < self.unsure_below:
            weakest = min((p for p in kept if p.copied), key=lambda p: p.confidence, default=None)
            doubts.append(Doubt(_stretch_place(cues), suggestions(weakest) if weakest else ()))
        return changes, doubts, confidence


class Editor:
    def __init__(self, backend: Backend, cutter: WindowCutter, settings: RewriterManifest) -> None:
        self._backend, self._cutter, self.settings = backend, cutter, settings

    def begin(self, chat: Chat, min_confidence: float, unsure_below: float) -> Editing:
        """`chat` is resolved. Of a long message the ends are read, and what points back."""
        window, entities = self.settings.architecture.window, Entities(chat)
        parts = stretches(chat, self._cutter, window)
        ends, pointers = parts[:1] + parts[1:][-1:], {}
        for part in parts[1:-1]:
            if places := self._pointing_back(chat, entities, part):
                pointers[part] = places
        chosen = ends + list(pointers)[: _MOST_STRETCHES - len(ends)]
        unread = deque(
            Cues(chat, entities, excerpt(chat, entities, part, self._cutter, window))
            for part in sorted(chosen, key=lambda part: part.start)
        )
        passed_over = [places[0] for part, places in pointers.items() if part not in chosen]
        return Editing(
            chat, entities, self.settings, min_confidence, unsure_below, unread, passed_over
        )

    @staticmethod
    def _pointing_back(chat: Chat, entities: Entities, part: range) -> list[Place]:
        first_word = chat.words.start
        return [
            place_of(chat.document, mention.span)
            for mention in entities.within(part.start, part.stop)
            if form_of(chat.document.words[mention.span[0] : mention.span[1]]) in _POINTING
            and mention.entity.spans[0][0] < first_word
        ]

    def advance(self, works: Sequence[Steps]) -> int:
        work = works[0]
        assert isinstance(work, Editing)
        cues = work.unread[0]
        (hidden,) = self._backend.encode([cues.excerpt.ids])
        found = draft(self._backend, cues, hidden, self.settings.need_threshold)
        work.drafts.append(checked(found))
        work.unread.popleft()
        return 1

    def read(self, chat: Chat, min_confidence: float, unsure_below: float | None = None) -> Editing:
        unsure_below = self.settings.unsure_below if unsure_below is None else unsure_below
        work = self.begin(chat, min_confidence, unsure_below)
        while work.remaining:
            self.advance([work])
        return work
