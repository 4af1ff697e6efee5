"""Links each pronoun to the most salient earlier mention that agrees with it."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Hashable, Sequence
from typing import Annotated

from msgspec import Meta, Struct

from dialcoref.model.engine.assembly import assemble
from dialcoref.model.engine.findings import Finding, Resolution, Weighing
from dialcoref.model.engine.given import given_mentions
from dialcoref.model.engine.protocol import Steps, Work
from dialcoref.model.english.lexicon import Form, name_key
from dialcoref.model.salience.mentions import RuleMention, find_mentions
from dialcoref.ua_format.document import Document, Sentence, Span, reading_order

NAME = "salience"
_CANDIDATES = 100
_EXPLAINED, _EXPLAINED_RULED_OUT = 8, 6
_STEP_WORDS = 2000


class Salience(Struct, frozen=True):
    """score = w·exp(−tau·distance in words) + (1 − w)·(1 for a subject, else 1/boost)"""

    w: Annotated[float, Meta(ge=0, le=1)] = 0.5
    tau: Annotated[float, Meta(ge=0, le=100)] = 0.35
    boost: Annotated[float, Meta(ge=1, le=100)] = 2.0

    def score(self, distance: int, is_subject: bool) -> float:
        role = 1 if is_subject else 1 / self.boost
        return self.w * math.exp(-self.tau * distance) + (1 - self.w) * role


def _addressees(sentences: Sequence[Sentence]) -> list[str | None]:
    """The latest other speaker; for whoever speaks first, the one who answers."""
    speakers = list(dict.fromkeys(s.speaker for s in sentences if s.speaker))
    latest, other = [*speakers, None, None][:2]
    found = []
    for sentence in sentences:
        if sentence.speaker and sentence.speaker != latest:
            latest, other = sentence.speaker, latest
        found.append(other)
    return found


class _Reading:
    reused = 0

    def __init__(self, document: Document, settings: Salience, gold_mentions: bool) -> None:
        self._document, self._settings = document, settings
        self._given = deque(given_mentions(document)) if gold_mentions else None
        self._unread = deque(zip(document.sentences, _addressees(document.sentences), strict=True))
        self._candidates: deque[tuple[RuleMention, int]] = deque(maxlen=_CANDIDATES)
        self._entities: dict[Hashable, int] = {}
        self._findings: list[Finding] = []
        self.remaining = sum(sentence.end - sentence.start for sentence in document.sentences)

    def step(self) -> None:
        goal = self.remaining - _STEP_WORDS
        while self._unread and self.remaining > goal:
            sentence, addressee = self._unread.popleft()
            for mention in find_mentions(self._document.words, sentence, self._given_in(sentence)):
                self._findings.append(self._resolve(mention, sentence.speaker, addressee))
            self.remaining -= sentence.end - sentence.start

    def _given_in(self, sentence: Sentence) -> list[Span] | None:
        """Those that refer. The others are findings as they are."""
        if self._given is None:
            return None
        own = []
        while self._given and self._given[0].span[0] < sentence.end:
            own.append(self._given.popleft())
        self._findings += [mention for mention in own if not mention.referring]
        return [mention.span for mention in own if mention.referring]

    def _entity(self, key: Hashable) -> int:
        return self._entities.setdefault(key, len(self._entities))

    def _resolve(self, mention: RuleMention, speaker: str | None, addressee: str | None) -> Finding:
        start, end = mention.span
        if mention.form in (Form.I, Form.YOU):
            person = speaker if mention.form == Form.I else addressee
            return Finding(
                mention.span,
                1.0,
                entity=self._entity(name_key([person or ""]) or person or mention.form),
            )
        if mention.form == Form.WE:
            return Finding(mention.span, 1.0, entity=self._entity(Form.WE))
        if mention.form == Form.NOMINAL:  # The same words name the same thing.
            entity = self._entity(name_key(self._document.words[start:end]) or mention.span)
            finding = Finding(mention.span, 1.0, entity=entity)
        else:
            finding = self._rank(mention)
        assert finding.entity is not None
        self._candidates.append((mention, finding.entity))
        return finding

    def _rank(self, pronoun: RuleMention) -> Finding:
        start = pronoun.span[0]
        earlier = [pair for pair in reversed(self._candidates) if pair[0].span[1] <= start]
        scored = [
            (self._settings.score(start - (c.span[1] - 1), c.is_subject), c.span, entity)
            for c, entity in earlier
            if pronoun.form in c.pronouns
        ]
        scored.sort(key=lambda candidate: -candidate[0])  # Stable, so the nearest wins a tie.
        ruled_out = [(c.span, None, False) for c, _ in earlier if pronoun.form not in c.pronouns]
        shown = [
            (span, score, rank == 0) for rank, (score, span, _) in enumerate(scored[:_EXPLAINED])
        ]
        weighing = Weighing((*shown, *ruled_out[:_EXPLAINED_RULED_OUT]), len(earlier))
        if not scored:
            return Finding(pronoun.span, 1.0, entity=self._entity(pronoun.span), weighing=weighing)
        best, _, entity = scored[0]
        rival = next((score for score, _, other in scored if other != entity), 0.0)
        confidence = best / (best + rival) if best else 0.5
        return Finding(
            pronoun.span, confidence, entity=entity, weighing=weighing._replace(lead=best - rival)
        )

    def result(self) -> Resolution:
        return assemble(self._document, sorted(self._findings, key=lambda f: reading_order(f.span)))


class SalienceEngine:
    def __init__(self, settings: Salience) -> None:
        self._settings = settings

    def begin(self, document: Document, gold_mentions: bool = False, layers: bool = True) -> Work:
        return _Reading(document, self._settings, gold_mentions)

    def advance(self, works: Sequence[Steps]) -> int:
        assert isinstance(works[0], _Reading)
        works[0].step()
        return 1
