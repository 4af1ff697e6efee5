"""The order in which a stage reads its windows. It follows from the seed alone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, islice
from random import Random

from dialcoref.model.ranking.windows import Cast, Layout, Window, WindowCutter
from dialcoref.model.training.corpora.options import ResolverCorpus
from dialcoref.model.training.recipe import Stage
from dialcoref.model.training.resolver.distillation import TaughtDocument
from dialcoref.model.training.schedule import in_epochs
from dialcoref.ua_format.document import Document, Span

# Documents are read in order, so that later windows can link to earlier ones. A few are open
# at once: enough to vary the steps, few enough that remembered vectors stay fresh.
_OPEN_DOCUMENTS = 6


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
    """One reading of one document. Most is made only when it is read, so resuming is quick."""

    number: int
    corpus: ResolverCorpus
    document: Document
    layouts: Sequence[Layout]
    cutter: WindowCutter

    @cached_property
    def gold(self) -> Gold:
        return Gold(self.document)

    @cached_property
    def windows(self) -> list[Window]:
        return list(map(self.cutter.window, self.layouts))

    @cached_property
    def casts(self) -> list[Cast]:
        return list(accumulate(self.windows, Cast.extended, initial=Cast()))[1:]


Batch = list[tuple[Visit, int]]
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


def plan(
    stage: Stage,
    corpora: Mapping[str, ResolverCorpus],
    documents: Mapping[str, Sequence[Document]],
    cutter: WindowCutter,
    seed: int,
    shift_windows: bool = True,
) -> list[Batch]:
    random = Random(f"{seed} {stage.name}")
    waiting: list[Visit] = []
    for number, (name, document) in enumerate(in_epochs(stage, documents, random)):
        if random.random() < stage.casual_share:
            document = casual(document)
        layouts = list(islice(cutter.layouts(document), 3))
        if shift_windows and (len(layouts) > 2 or (len(layouts) == 2 and random.random() < 0.5)):
            layouts = list(cutter.layouts(document, random.uniform(0.4, 1)))
        elif len(layouts) > 2:
            layouts = list(cutter.layouts(document))
        if layouts:
            waiting.append(Visit(number, corpora[name], document, layouts, cutter))
    waiting.reverse()

    steps: list[Batch] = [[]]
    unread: list[Batch] = []
    subwords = 0
    while waiting or unread:
        while waiting and len(unread) < _OPEN_DOCUMENTS:
            visit = waiting.pop()
            unread.append([(visit, index) for index in range(len(visit.layouts))])
        # Long documents are drawn more often, so that none is left to be read alone at the end.
        (chosen,) = random.choices(range(len(unread)), [len(rest) ** 0.5 for rest in unread])
        while unread[chosen] and subwords < stage.step_subwords:
            visit, index = unread[chosen].pop(0)
            steps[-1].append((visit, index))
            subwords += visit.layouts[index].subwords
        if not unread[chosen]:
            del unread[chosen]
        if subwords >= stage.step_subwords:
            steps.append([])
            subwords = 0
    return [step for step in steps if step]
