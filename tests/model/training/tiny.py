"""Recipes that run in seconds, and what the tests read off a run."""

from collections import defaultdict
from statistics import mean

from msgspec.structs import replace

from dialcoref import read_documents
from dialcoref.model.store.architecture import Architecture, EncoderSource
from dialcoref.model.training.corpora.options import ResolverCorpus
from dialcoref.model.training.pipeline import Pipeline
from dialcoref.model.training.recipe import Recipe, Stage
from dialcoref.model.training.resolver.evaluation import Evaluator
from tests.support import ROOT

MINI_LM = EncoderSource(
    "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
)
TINY = Architecture(MINI_LM, frozen_layers=5, lora_rank=4, window=48, context=8, mention_width=64)
DIALOGUES = list(read_documents(ROOT / "service/playground/examples.txt"))
OWN = ResolverCorpus(("own.conllua",))


def tiny_recipe(corpus=OWN, **stage):
    only = replace(Stage("only", {"own": 1}, step_subwords=40, casual_share=0), **stage)
    return Recipe("tiny", {"own": corpus}, (only,), TINY)


def pipeline(recipe, data, output="model", **options):
    return Pipeline([recipe], data, data / output, "cpu", 1, **options)


def losses(pipeline, until=None):
    """Runs it. By stage, or by whatever else reported progress; that has no losses."""
    found = defaultdict(list)
    pipeline.run(lambda name, done, total, loss: found[name].append(loss), until)
    return dict(found)


def has_fallen(losses, to=0.5):
    quarter = len(losses) // 4
    return mean(losses[-quarter:]) < to * mean(losses[:quarter])


def first_run(pipeline, task):
    """Of its first stage, before any step."""
    task = pipeline.model.tasks[task]
    stage = task.stages[0]
    examples = {name: task.examples(name, stage, ()) for name in stage.train}
    return task.run(task.loaded().eval(), stage, examples)


def gradients(run, head):
    """Of the next step's loss, by each output of each call of this head. A negative one rises."""
    outputs = []

    def keep(module, given, found):
        outputs.extend(found if isinstance(found, tuple) else [found])
        for output in outputs:
            output.retain_grad()

    with head.register_forward_hook(keep):
        run.loss().backward()
    return [output.grad for output in outputs]


def confidences(documents):
    return [c for document in documents for e in document.entities for c in e.confidences]


def in_torch(pipeline, decoding):
    """The trained resolver's answers for `DIALOGUES`."""
    task = pipeline.model.tasks["resolver"]
    return Evaluator(task.loaded(task.trained[-1]), task.cutter, None).resolve(DIALOGUES, decoding)
