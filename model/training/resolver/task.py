"""The resolver's steps: its teachers' labels, its stages, its folder and its calibration."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

import msgspec
from msgspec.structs import replace

from dialcoref.model.errors import ModelError
from dialcoref.model.loading import ModelChoice, load
from dialcoref.model.network.export import write_network
from dialcoref.model.network.network import Network
from dialcoref.model.ranking.windows import WindowCutter
from dialcoref.model.store import pretrained
from dialcoref.model.store.architecture import Architecture, Decoding
from dialcoref.model.store.folder import ModelFolder, settings_in_digest, write_manifest
from dialcoref.model.store.manifest import FORMAT_VERSION, Manifest
from dialcoref.model.training.cache import keep_examples, kept_examples, kept_weights
from dialcoref.model.training.corpora.options import ResolverCorpus
from dialcoref.model.training.corpora.reading import read_corpus
from dialcoref.model.training.corpora.stored import for_keeping, kept_documents
from dialcoref.model.training.parts import PARTS, Model
from dialcoref.model.training.recipe import SELF, Stage
from dialcoref.model.training.resolver.calibration import FEWEST_MENTIONS, Judged, fit, judged
from dialcoref.model.training.resolver.distillation import Labels, TaughtDocument, Teacher
from dialcoref.model.training.resolver.evaluation import Evaluator
from dialcoref.model.training.resolver.frozen import FrozenEncoder, frozen_encoder
from dialcoref.model.training.resolver.run import ResolverRun
from dialcoref.model.training.resolver.schedule import plan
from dialcoref.model.training.steps import Result, Step
from dialcoref.model.training.task import Size, Task
from dialcoref.ua_format.document import Document

_TAUGHT_BY_FUSION = {None: (), "syntax": ("syntax",)}
logger = logging.getLogger("dialcoref")


def _with_hashes(architecture: Architecture) -> Architecture:
    return replace(architecture, encoder=pretrained.with_hashes(architecture.encoder))


def _without_hashes(architecture: Architecture) -> Architecture:
    return replace(architecture, encoder=replace(architecture.encoder, sha256={}))


class ResolverTask(Task[Network, ResolverCorpus]):
    NAME, MAKES, VERSION = "resolver", ("resolver", "calibration"), 1

    def settings(self) -> object:
        architecture = settings_in_digest(_without_hashes(self.model.architecture))
        return [architecture, bool(self.recipe.frozen_encoder)]

    def inputs(self) -> list[Step]:
        return [self._source.needed("resolver")] if self._source else []

    def network(self) -> Network:
        network = Network(self.model.architecture)
        if self._frozen:
            self._frozen.copy_into(network)
        elif self.start:
            network.load_trained(kept_weights(*self.inputs()))
        return network

    def read_corpus(self, name: str) -> tuple[object, Size]:
        return for_keeping(read_corpus(name, self.corpora[name], self.work.data))

    def examples(self, name: str, stage: Stage, before: Sequence[Step]) -> Step:
        if self.corpora[name].teacher == SELF and name not in self._labels:
            teacher = self._exporting(f"{self.NAME}/{stage.name}/teacher", before, stage)
            self._labels[name] = self._labelling(name, teacher)
        return self._labels.get(name) or self.read(name)

    def run(self, network: Network, stage: Stage, examples: Mapping[str, Step]) -> ResolverRun:
        for target, source in stage.copy_scheme.items():
            network.copy_scheme(source, target)
        documents, seed = {name: self._documents(name) for name in examples}, self.recipe.seed
        batches = plan(stage, self.corpora, documents, self.cutter, seed, not self._frozen)
        return ResolverRun(network, stage, batches, seed, self._frozen)

    def measure_depends_on(self, stage: Stage) -> tuple[object, list[Step]]:
        taught = [self._labels[name] for name in stage.dev if name in self._labels]
        return self.recipe.decoding, [*self._inherited, *taught]

    def measure(self, network: Network, stage: Stage) -> Result:
        evaluator, conll, trees, mentions = self.evaluator(network), {}, {}, []
        for name in stage.dev:
            corpus, gold = self.corpora[name], self._documents(name)
            if corpus.teaches == "coreference":
                conll[name], own = evaluator.judge(corpus, gold, self._decoding())
                mentions += own
                logger.info("After %s: %.2f CoNLL F1 on %s.", stage.name, conll[name], name)
            else:
                trees[name] = evaluator.trees(corpus, gold)
                for measure, value in trees[name].items():
                    logger.info("After %s: %.2f %s on %s.", stage.name, value, measure, name)
        return {
            "dev": {"dev_conll_f1": conll} | ({"dev_trees": trees} if trees else {}),
            "calibration": fit(mentions) if len(mentions) >= FEWEST_MENTIONS else None,
        }

    def part(self, name: str) -> Step:
        if name == "calibration":
            return self._calibrating()
        if not self.stages:
            return self._copying()
        self._check_fit()
        return self._exporting(name, self.trained[-1:], self.stages[-1])

    def evaluator(self, network: Network) -> Evaluator:
        return Evaluator(network, self.cutter, self._frozen)

    @cached_property
    def cutter(self) -> WindowCutter:
        architecture = self.model.architecture
        tokenizer = pretrained.fetch(architecture.encoder, pretrained.TOKENIZER)
        return WindowCutter(tokenizer, architecture)

    @cached_property
    def _source(self) -> Model | None:
        """The model that gives it all its weights, or those of its encoder."""
        lender = self.recipe.frozen_encoder
        return self.work.model_named(lender) if lender else self.start

    @cached_property
    def _frozen(self) -> FrozenEncoder | None:
        if not self.recipe.frozen_encoder:
            return None
        folder = ModelFolder.open(self.inputs()[0].folder)
        return frozen_encoder(folder, self.work.device, self.work.threads)

    @cached_property
    def _inherited(self) -> list[Step]:
        """The step that has the decoding and the provenance of the model to start from, if any."""
        return [self.start.needed("calibration")] if self.start else []

    @cached_property
    def _labels(self) -> dict[str, Step]:
        """By corpus. Those of `self` are added by the first stage that reads them."""
        return {
            name: self._labelling(name, self.work.model_named(corpus.teacher).needed("resolver"))
            for name, corpus in self.corpora.items()
            if corpus.teacher and corpus.teacher != SELF
        }

    def _check_fit(self) -> None:
        architecture = self.model.architecture
        named = {corpus.scheme for corpus in self.corpora.values()}
        named |= {s for stage in self.stages for pair in stage.copy_scheme.items() for s in pair}
        if unknown := named - set(architecture.schemes):
            raise ModelError(
                f"the scheme {min(unknown)!r} is not among the model's: "
                + ", ".join(architecture.schemes)
            )
        if self.recipe.frozen_encoder and self._source:
            theirs, ours = map(_without_hashes, (self._source.architecture, architecture))
            for setting in ("encoder", "frozen_layers", "lora_rank"):
                if getattr(theirs, setting) != getattr(ours, setting):
                    raise ModelError(
                        f"`architecture.{setting}` differs from the `frozen_encoder`'s"
                    )
        fused = _TAUGHT_BY_FUSION.get(architecture.fusion, ("syntax", "roles"))
        for name, corpus in self.corpora.items():
            if corpus.teaches not in ("coreference", *fused):
                raise ModelError(
                    f'corpus {name!r} needs an architecture with `fusion = "{corpus.teaches}"`'
                )

    def _decoding(self) -> Decoding:
        inherited = self._inherited[0].result["decoding"] if self._inherited else {}
        return self.recipe.decoding or msgspec.convert(inherited, Decoding)

    def _documents(self, name: str) -> list[Document]:
        documents = kept_documents(self.read(name))
        if name not in self._labels:
            return documents
        labels = kept_examples(self._labels[name], list[Labels])
        return [TaughtDocument.of(*pair) for pair in zip(documents, labels, strict=True)]

    def _labelling(self, name: str, resolver: Step) -> Step:
        def make(folder: Path) -> Result:
            work, documents, labels = self.work, kept_documents(self.read(name)), []
            store = work.store.scratch(f"labels-{resolver.digest}")
            for own in Teacher(resolver.folder, work.device, work.threads, store).teach(documents):
                labels.append(own)
                work.on_step(f"labelling {name}", len(labels), len(documents), None)
            keep_examples(folder, labels)
            return {}

        inputs = [resolver, self.read(name)]
        return self.step(f"label/{name}", "label", inputs, make, self.once_each([name]))

    def _loadable(self, folder: Path, architecture: Architecture, heads: Sequence[str]) -> Result:
        decoding = replace(self._decoding(), calibration=None)
        manifest = Manifest(FORMAT_VERSION, self.model.name, architecture, decoding, tuple(heads))
        write_manifest(manifest, folder)
        return PARTS["resolver"].settings(msgspec.to_builtins(manifest))

    def _exporting(self, name: str, weights: Sequence[Step], stage: Stage) -> Step:
        """The stage's corpora show what the encoder typically reads."""

        def make(folder: Path) -> Result:
            network, samples = self.loaded(*weights), (kept_documents(step)[0] for step in read)
            windows = [window.ids for d in samples for window in islice(self.cutter.cut(d), 1)]
            write_network(network, windows, folder)
            return self._loadable(folder, _with_hashes(network.architecture), [*network.heads])

        read = list(map(self.read, stage.train))
        inputs = [*self.inputs(), *self._inherited, *weights, *read]
        return self.step(name, ["export", self.recipe.decoding], inputs, make)

    def _copying(self) -> Step:
        def make(folder: Path) -> Result:
            PARTS["resolver"].copy(source.folder, folder)
            manifest = ModelFolder.open(source.folder).manifest
            return self._loadable(folder, manifest.architecture, manifest.heads)

        (source,) = self.inputs()
        settings = ["copy", self.recipe.decoding]
        return self.step("resolver", settings, [source, *self._inherited], make)

    def _calibrating(self) -> Step:
        """By a stage that does nothing else, or else by the last scores."""

        def make(_: Path) -> Result:
            decoding, provenance = self._decoding(), self._provenance()
            if dev:
                mentions = list(self._judged(resolver))
                if len(mentions) < FEWEST_MENTIONS:
                    raise ModelError(
                        f"calibrating takes {FEWEST_MENTIONS} mentions, and dev has {len(mentions)}"
                    )
                logger.info("Calibrated on %d mentions.", len(mentions))
                decoding = replace(decoding, calibration=fit(mentions))
                provenance["calibrated_on"] = dev
            fields = msgspec.to_builtins(decoding)
            if scores and scores[0].result["calibration"]:
                fields["calibration"] = scores[0].result["calibration"]
            return {"decoding": fields, "provenance": provenance}

        resolver, source = self.model.needed("resolver"), self._source
        earlier = [source.needed("calibration")] if source else []
        dev = () if self.recipe.stages_of(self.NAME)[-1].train else self.dev
        scores = [] if dev else self.all_scores[-1:]
        return self.step(
            "calibration",
            ["calibrate", dev, source and source.name, [s.digest for s in self.all_scores]],
            [resolver, *scores, *earlier, *map(self.read, self.corpora)],
            make,
            self.once_each(dev),
        )

    def _provenance(self) -> Result:
        source = self._source
        earlier: Result = source.needed("calibration").result["provenance"] if source else {}
        if not self.stages:
            return dict(earlier)
        stages = [
            self.report(stage) | self.scores_of(step).get("dev", {"dev_conll_f1": {}})
            for stage, step in zip(self.stages, self.trained, strict=True)
        ]
        key = "started_from" if self.start else "frozen_encoder"
        own = {"seed": self.recipe.seed, "stages": stages}
        return own | ({key: earlier | {"name": source.name}} if source else {})

    def _judged(self, resolver: Step) -> Iterator[Judged]:
        """As users will run the model, so in int8 on a CPU."""
        model = load(ModelChoice(resolver.folder, self.work.device, threads=self.work.threads))
        for name in self.dev:
            documents = self._documents(name)
            for done, key in enumerate(documents, 1):
                yield from judged(key, model.resolve(key).document, self.corpora[name].partial)
                self.work.on_step(f"reading {name}", done, len(documents), None)
