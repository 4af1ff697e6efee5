"""The order in which a stage reads its windows. It follows from the seed alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from random import Random
from typing import TypeVar

from dialcoref.model.ranking.windows import Cast, Window, WindowCutter
from dialcoref.model.training.distillation import TaughtDocument
from dialcoref.model.training.recipe import Corpus, Stage
from dialcoref.ua_format.document import Document, Span

# Documents are read in order, so that later windows can link to earlier ones. A few are open
# at once: enough to vary the steps, few enough that remembered vectors stay fresh.
_OPEN_DOCUMENTS = 6
Item = TypeVar("Item")


class Gold:
    """A document's annotation, indexed for the losses. Entities go by their position."""

    def __init__(self, document: Document) -> None:
        numbers = {entity.id: number for number, entity in enumerate(document.entities)}
        self.by_start: dict[int, list[tuple[int, int]]] = {}
        self.rank_in_entity: dict[Span, int] = {}
        self.members: dict[int, list[int]] = {}
        labels = document.labels if isinstance(document, TaughtDocument) else None
        self.is_taught = labels is not None
        self.choices = dict(labels.choices) if labels else {}
        self.classes: dict[int, list[tuple[int, list[float]]]] = {}
        for start, end, probabilities in labels.classes if labels else ():
            self.classes.setdefault(start, []).append((end, probabilities))
        for number, entity in enumerate(document.entities):
            self.members[number] = [numbers[member] for member in entity.members]
            for rank, (start, end) in enumerate(entity.spans, 1):
                self.by_start.setdefault(start, []).append((end, number))
                self.rank_in_entity[start, end] = rank


@dataclass(frozen=True)
class Visit:
    """One reading of one document."""

    number: int
    corpus: Corpus
    document: Document
    gold: Gold
    windows: Sequence[Window]
    casts: Sequence[Cast]


Step = list[tuple[Visit, int]]
"""The windows of one optimiser step."""


def casual(document: Document) -> Document:
    """As typed in a hurry. Words keep their indices, so the annotation still holds."""
    last_words = {end - 1 for entity in document.entities for _, end in entity.spans}
    sentences = (
        replace(sentence, end=sentence.end - 1)
        if sentence.end - sentence.start > 1
        and document.words[sentence.end - 1] in (".", "?", "!")
        and sentence.end - 1 not in last_words
        else sentence
        for sentence in document.sentences
    )
    words = tuple(word.lower() for word in document.words)
    return replace(document, words=words, sentences=tuple(sentences))


def in_epochs(
    stage: Stage, documents: Mapping[str, Sequence[Item]], random: Random
) -> list[tuple[str, Item]]:
    decks: dict[str, list[Item]] = {name: [] for name in stage.train}
    order: list[tuple[str, Item]] = []
    for _ in range(stage.epochs):
        epoch = []
        for name, times in stage.train.items():
            for _ in range(max(1, round(times * len(documents[name])))):
                decks[name] = decks[name] or random.sample(documents[name], len(documents[name]))
                epoch.append((name, decks[name].pop()))
        order += random.sample(epoch, len(epoch))
    return order


def plan(
    stage: Stage,
    corpora: Mapping[str, Corpus],
    documents: Mapping[str, Sequence[Document]],
    cutter: WindowCutter,
    seed: int,
    shift_windows: bool = True,
) -> list[Step]:
    random = Random(f"{seed} {stage.name}")
    waiting: list[Visit] = []
    for number, (name, document) in enumerate(in_epochs(stage, documents, random)):
        if random.random() < stage.casual_share:
            document = casual(document)
        windows = list(cutter.cut(document))
        if shift_windows and (len(windows) > 2 or (len(windows) == 2 and random.random() < 0.5)):
            windows = list(cutter.cut(document, random.uniform(0.4, 1)))
        casts = list(accumulate(windows, Cast.extended, initial=Cast()))[1:]
        if windows:
            waiting.append(Visit(number, corpora[name], document, Gold(document), windows, casts))
    waiting.reverse()

    steps: list[Step] = [[]]
    unread: list[Step] = []
    subwords = 0
    while waiting or unread:
        while waiting and len(unread) < _OPEN_DOCUMENTS:
            visit = waiting.pop()
            unread.append([(visit, index) for index in range(len(visit.windows))])
        # Long documents are drawn more often, so that none is left to be read alone at the end.
        (chosen,) = random.choices(range(len(unread)), [len(rest) ** 0.5 for rest in unread])
        while unread[chosen] and subwords < stage.step_subwords:
            visit, index = unread[chosen].pop(0)
            steps[-1].append((visit, index))
            subwords += len(visit.windows[index].ids)
        if not unread[chosen]:
            del unread[chosen]
        if subwords >= stage.step_subwords:
            steps.append([])
            subwords = 0
    return [step for step in steps if step]
