"""What a recipe can say of a corpus of documents."""

from __future__ import annotations

from typing import ClassVar, Literal

from dialcoref.model.store.architecture import Positive
from dialcoref.model.training.files import Corpus


class DocumentCorpus(Corpus, frozen=True):
    arrau_style: bool = False
    """Restate GUM's annotation by ARRAU's rules. The files need dependency trees."""
    max_words: Positive | None = None
    """Take a fixed, random choice of documents with about this many words."""


class ResolverCorpus(DocumentCorpus, frozen=True, tag="coreference"):
    TASK: ClassVar[str] = "resolver"
    scheme: str = "arrau"
    partial: bool = False
    """Only some mentions are marked, so an unmarked span teaches nothing about mentions."""
    every_pronoun: bool = True
    """Whether a partial corpus marks each pronoun that has an antecedent."""
    split_antecedents: bool = True
    """Whether it marks the members of plurals. If not, it teaches nothing about them."""
    labels: str | None = None
    """A glob pattern for files of word offsets, which annotate some of its documents."""

    @property
    def patterns(self) -> tuple[str, ...]:
        return (*self.files, *filter(None, [self.labels]))


class SyntaxCorpus(ResolverCorpus, frozen=True, tag="syntax"):
    """This and the next train the heads of `architecture.fusion`, from CoNLL-U."""


class RoleCorpus(SyntaxCorpus, frozen=True, tag="roles"):
    pass


class LayerCorpus(DocumentCorpus, frozen=True, tag="layers"):
    TASK: ClassVar[str] = "layers"
    layers: tuple[Literal["heads", "types", "bridging", "deixis"], ...] = ()
    """Those that the files have."""
    from_trees: bool = False
    """Take heads and deixis from GUM's trees."""
    gumbridge: str | None = None
    """A glob pattern for gumbridge's files, which add to the bridging."""
    labels: str | None = None
    """As for a resolver."""
    relations: str | None = None
    """Like `labels`, for files of bridges and deixis."""

    @property
    def patterns(self) -> tuple[str, ...]:
        return (*self.files, *filter(None, [self.gumbridge, self.labels, self.relations]))
