"""No work is done twice, and a run that is broken off ends as one that was not."""

import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from msgspec.structs import replace

from dialcoref import ModelError, Resolver, write_documents
from dialcoref.model.training import stage as stage_runner
from dialcoref.model.training.corpora.stored import kept_documents
from dialcoref.model.training.recipe import load_recipe
from dialcoref.ua_format.document import Bridge, Discontinuous, Entity
from tests.model.training.tiny import DIALOGUES, MINI_LM, losses, pipeline, tiny_recipe
from tests.support import COMMAND, environment, eventually, run

WHOLE = f"""
name = "whole"
decoding = {{ mention_threshold = 0.02 }}
rewriter = {{ taken_from = "small" }}
stages = [
  {{ name = "first", train = {{ own = 1 }}, epochs = 2, step_subwords = 80, dev = ["own"] }},
  {{ name = "second", train = {{ raw = 1 }}, step_subwords = 80, dev = ["own"] }},
  {{ name = "heads", train = {{ named = 1 }}, epochs = 2, step_subwords = 80, dev = ["named"] }},
  {{ name = "calibrate", dev = ["many"] }},
]

[architecture]
encoder = {{ repository = "{MINI_LM.repository}", revision = "{MINI_LM.revision}" }}
frozen_layers = 5
lora_rank = 4
window = 48
context = 8
mention_width = 64

[corpora]
own = {{ files = ["own.conllua"] }}
many = {{ files = ["own.conllua", "own.conllua", "own.conllua", "own.conllua"] }}
raw = {{ like = "own", teacher = "small" }}
named = {{ like = "own", teaches = "layers", layers = ["heads", "bridging", "deixis"] }}
"""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """With the recipe `WHOLE`, and its model from an unbroken run."""
    folder = tmp_path_factory.mktemp("pipeline")
    write_documents(DIALOGUES, folder / "own.conllua")
    (folder / "whole.toml").write_text(WHOLE)
    pipeline(load_recipe(str(folder / "whole.toml")), folder, "unbroken").run()
    return folder


@pytest.fixture
def whole(data):
    return load_recipe(str(data / "whole.toml"))


def contents(model):
    files = (path.relative_to(model) for path in model.rglob("*") if path.is_file())
    return {file: (model / file).read_bytes() for file in files if file.parts[0] != "checkpoints"}


def to_do(recipe, data, output="unbroken", **options):
    return [s.name for s in pipeline(recipe, data, output, **options).plan() if s.state == "to do"]


def with_stage(recipe, name, **settings):
    stages = (replace(s, **settings) if s.name == name else s for s in recipe.stages)
    return replace(recipe, stages=tuple(stages))


def test_one_recipe_makes_a_whole_model(data):
    model = Resolver(data / "unbroken", device="cpu")
    found = model.resolve(DIALOGUES[0], gold_mentions=True)
    assert found.heads.keys() == {span for entity in found.entities for span in entity.spans}
    assert {path.parts[0] for path in contents(data / "unbroken")} >= {"layers", "generator"}


def test_a_run_that_is_broken_off_in_each_kind_of_step_ends_the_same(
    data, whole, tmp_path, monkeypatch
):
    monkeypatch.setattr(stage_runner, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(stage_runner, "_TRAINING_TO_SAVING", 0)
    broken, trained = [], []

    def interrupt(name, done, total, loss):
        trained.extend([(name, done)] * (loss is not None))
        if done == 2 and name not in broken:
            broken.append(name)
            raise KeyboardInterrupt

    while not (tmp_path / "model.json").exists():
        with suppress(KeyboardInterrupt):
            pipeline(whole, data, tmp_path).run(interrupt)
    assert broken == [
        *["first", "labelling raw", "second", "reading named", "heads"],
        *["cross-validating heads", "reading many"],
    ]
    assert len(trained) == len(set(trained))
    assert contents(tmp_path) == contents(data / "unbroken")
    assert not [*tmp_path.rglob("*.running"), *tmp_path.rglob("*.pt")]


def test_the_command_is_killed_and_goes_on(data, tmp_path):
    arguments = ["train", data / "whole.toml", "--data", data, "-o", tmp_path, "--threads", 1]
    command = [*COMMAND, *map(str, [*arguments, "--device", "cpu"])]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, env=environment()) as process:
        eventually(lambda: [*tmp_path.glob("checkpoints/resolver.second-*")])
        process.kill()
    assert not (tmp_path / "model.json").exists()
    resumed = run(*arguments, "--device", "cpu").stderr
    assert "Step resolver/first is already done" in resumed and "first: step" not in resumed
    assert contents(tmp_path) == contents(data / "unbroken")


def test_a_change_repeats_only_the_steps_that_read_it(data, whole):
    layers = ["layers/heads", "layers/heads/scores", "layers"]
    assert to_do(whole, data) == to_do(replace(whole, name="other"), data) == []
    assert to_do(with_stage(whole, "heads", epochs=3), data) == layers
    assert to_do(with_stage(whole, "calibrate", dev=("own",)), data) == ["calibration"]
    assert to_do(with_stage(whole, "first", dev=("many",)), data) == [
        "resolver/first/scores",
        "calibration",
    ]
    assert to_do(with_stage(whole, "second", head_rate=1e-4), data) == [
        *["resolver/second", "resolver/second/scores", "resolver", "encode/named"],
        *[*layers, "calibration"],
    ]
    assert to_do(replace(whole, seed=2), data)[0] == "resolver/first"
    other_teacher = whole.corpora | {"raw": replace(whole.corpora["raw"], teacher="base")}
    assert to_do(replace(whole, corpora=other_teacher), data)[:2] == [
        "label/raw",
        "resolver/second",
    ]


def test_another_seed_gives_other_weights(data, whole, tmp_path):
    pipeline(replace(whole, seed=2), data, tmp_path).run(until="first")
    own, other = (
        next(model.glob("checkpoints/resolver.first-*/weights.safetensors")).read_bytes()
        for model in (tmp_path, data / "unbroken")
    )
    assert own != other


def test_a_step_is_known_by_its_files_contents_and_not_by_their_place(data, whole, tmp_path):
    shutil.copy(data / "own.conllua", tmp_path)
    assert to_do(whole, tmp_path, data / "unbroken") == []
    write_documents(DIALOGUES[1:], tmp_path / "own.conllua")
    assert "resolver/first" in to_do(whole, tmp_path, data / "unbroken")


def test_a_copied_step_is_taken_up_without_those_before_it(data, whole, tmp_path):
    (step,) = data.glob("unbroken/checkpoints/resolver.second-*")
    copy = shutil.copytree(step, tmp_path / "checkpoints" / step.name)
    assert sorted(path.name for path in copy.iterdir()) == ["step.json", "weights.safetensors"]
    assert losses(pipeline(whole, data, tmp_path), until="resolver") == {}
    weights = Path("weights.safetensors")
    (exported,) = tmp_path.glob("checkpoints/resolver-*")
    assert contents(exported)[weights] == contents(data / "unbroken")[weights]
    assert not (tmp_path / "model.json").exists()

    shutil.rmtree(exported)
    (copy / weights).write_bytes((copy / weights).read_bytes()[:-1])
    with pytest.raises(ModelError, match=f"{step.name} is not whole"):
        pipeline(whole, data, tmp_path).run()


def test_a_teachers_recipe_shares_its_steps_with_whoever_has_run_it(data, whole, tmp_path):
    taught = tiny_recipe(replace(whole.corpora["own"], teacher=f"recipe:{data / 'whole.toml'}"))
    assert {"whole:resolver/first", "whole:resolver"} <= {*to_do(taught, data, tmp_path)}
    shared = [tmp_path / "steps", data / "unbroken/checkpoints"]
    assert [*losses(pipeline(taught, data, tmp_path, steps=shared))] == ["labelling own", "only"]
    assert losses(pipeline(taught, data, tmp_path, steps=shared)) == {}
    assert not (tmp_path / "checkpoints").exists()


def test_a_recipe_that_teaches_itself_is_refused(data, tmp_path):
    (tmp_path / "r.toml").write_text(
        WHOLE.replace('teacher = "small"', f"teacher = 'recipe:{tmp_path / 'r.toml'}'")
    )
    with pytest.raises(ModelError, match="needs itself"):
        pipeline(load_recipe(str(tmp_path / "r.toml")), data, tmp_path).plan()


def test_an_abandoned_checkpoint_goes_when_its_stage_is_run_otherwise(data, whole, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    for epochs in (3, 4):
        with pytest.raises(KeyboardInterrupt):
            pipeline(with_stage(whole, "first", epochs=epochs), data, tmp_path).run(interrupt)
    assert len([*tmp_path.glob("checkpoints/*.running")]) == 1


def test_the_plan_says_what_is_done_and_how_much_is_read_and_writes_nothing(data, whole, tmp_path):
    pipeline(whole, data, tmp_path).run(until="first")
    before = sorted(tmp_path.rglob("*"))
    printed = run("train", data / "whole.toml", "--data", data, "-o", tmp_path, "--plan").stdout
    rows = {line.split()[0]: " ".join(line.split()[2:]) for line in printed.splitlines()}
    documents, words = len(DIALOGUES), sum(len(document.words) for document in DIALOGUES)
    assert rows["resolver/first"] == f"done documents: {2 * documents}, words: {2 * words:,}"
    assert rows["resolver/first/scores"].startswith("done")
    assert rows["resolver/second"] == f"to do documents: {documents}, words: {words:,}"
    assert sorted(tmp_path.rglob("*")) == before
    with pytest.raises(ModelError, match="no step is called 'third'"):
        pipeline(whole, data, tmp_path).run(until="third")


def test_a_kept_document_has_all_its_annotation(tmp_path):
    gapped = Discontinuous(((0, 1), (2, 3)))
    entities = Entity("1", (gapped, (4, 5))), Entity("2", ((0, 3),), referring=False)
    marked = DIALOGUES[0].with_entities(
        entities, bridges=[Bridge((4, 5), gapped)], heads={gapped: 2}
    )
    write_documents([marked], tmp_path / "own.conllua")
    task = pipeline(tiny_recipe(), tmp_path).model.tasks["resolver"]
    (kept,) = kept_documents(task.read("own"))
    assert {e.spans: e.referring for e in kept.entities} == {e.spans: e.referring for e in entities}
    assert (kept.words, kept.bridges, kept.heads[gapped]) == (marked.words, marked.bridges, 2)
