import json

import pytest
import torch
from msgspec.structs import replace

from dialcoref import FormatError, Resolver
from dialcoref.model.rewriting.result import KINDS
from dialcoref.model.store.folder import ModelFolder
from dialcoref.model.training import stage as stage_runner
from dialcoref.model.training.cache import kept_examples
from dialcoref.model.training.recipe import Stage, load_chain, load_recipe
from dialcoref.model.training.rewriter import measure
from dialcoref.model.training.rewriter.labels import Situation
from dialcoref.model.training.rewriter.layouts import read_file
from dialcoref.model.training.rewriter.options import RewriteCorpus, RewriterRecipe
from tests.model.training.tiny import first_run, has_fallen, losses, pipeline
from tests.support import ROOT, chat

THINGS = "kayak tent stove helmet paddle lantern hammock compass".split()
SMALL = ModelFolder.open("small")


def write(path, pairs):
    path.parent.mkdir(exist_ok=True)
    lines = ({"messages": chat(*turns), "rewrite": rewrite} for *turns, rewrite in pairs)
    path.write_text("\n".join(map(json.dumps, lines)))
    return path


@pytest.fixture
def data_folder(tmp_path):
    """A house rule that no shipped model knows, in a language model's free words."""
    pairs = [(f"I ordered a {t}.", "Hello.", f"Hello concerning the {t}.") for t in THINGS]
    write(tmp_path / "train/own.jsonl", pairs[1:])
    write(tmp_path / "dev/own.jsonl", pairs[:1])
    return tmp_path


def tuning(start="small", **stage):
    (recipe,) = load_chain(["fine-tune-rewriter"], start_from=str(start))
    only = replace(recipe.stages[0], **{"train": {"train": 1}, "step_subwords": 60} | stage)
    return replace(recipe, stages=(only,))


def test_a_team_teaches_the_rewriter_its_own_pairs(data_folder):
    training = pipeline(tuning(epochs=4, head_rate=2e-3), data_folder)
    run = first_run(training, "rewriter")
    with run.network.register_forward_hook(lambda _, given, found: keep(*found)):
        kept = []

        def keep(kinds, states):
            kept.extend([kinds, states[0]])
            kinds.retain_grad(), states[0].retain_grad()

        run.loss().backward()
    assert (kept[0].grad.argmin(dim=1) == KINDS.index("follow_up")).all()
    is_taught = kept[1].grad.any(dim=1).tolist()
    assert is_taught[:4] == [True, True, False, True]  # The kind, "Hello", "concerning", "the".

    assert has_fallen(losses(training)["fine-tune"])
    after = ModelFolder.open(data_folder / "model")
    assert (after.digest, after.layers.digest) == (SMALL.digest, SMALL.layers.digest)
    assert after.generator.digest != SMALL.generator.digest
    assert after.manifest.generator.provenance["dev"]["dev"].keys() == {
        "saved",
        "wrong",
        "repaired",
    }


def test_all_of_the_earlier_weights_can_be_kept(data_folder):
    recipe = replace(tuning(dev=()), rewriter=RewriterRecipe(earlier_share=1))
    assert losses(pipeline(recipe, data_folder))["fine-tune"]
    kept, shipped = (
        m.generator.tensors()[0] for m in (ModelFolder.open(data_folder / "model"), SMALL)
    )
    assert all(abs(kept[name] - own).max() < 1e-6 for name, own in shipped.items())


def test_a_broken_off_run_ends_the_same_and_reads_no_resolver(data_folder, monkeypatch):
    monkeypatch.setattr(stage_runner, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(stage_runner, "_TRAINING_TO_SAVING", 0)
    recipe, steps = tuning(dev=()), []

    def interrupt(name, done, total, loss):
        steps.append(done)
        if len(steps) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pipeline(recipe, data_folder, "broken").run(interrupt)
    pipeline(recipe, data_folder, "broken").run(interrupt)
    pipeline(recipe, data_folder).run()
    assert steps == sorted(set(steps)) and len(steps) > 1
    assert (
        len({ModelFolder.open(data_folder / m).generator.digest for m in ("broken", "model")}) == 1
    )

    lent = replace(recipe, start_from="base", rewriter=RewriterRecipe(taken_from="small"))
    to_do = [step.name for step in pipeline(lent, data_folder).plan() if step.state == "to do"]
    assert to_do == ["rewriter"]


def test_pairs_under_dev_alone_fit_the_confidence_and_change_no_rewrite(tmp_path):
    """By these pairs the rewriter is always wrong, so it should grow less sure."""
    turns = "Order 5512 is a kayak.", "Yes.", "Is it heavy?"
    write(tmp_path / "dev/own.jsonl", [(*turns, turns[-1])] * 10)
    pipeline(tuning(train={}), tmp_path).run()
    before, after = (Resolver(m).rewrite(chat(*turns)) for m in ("small", tmp_path / "model"))
    assert after.text == before.text != turns[-1]
    assert after.confidence < before.confidence - 0.1


def test_a_folder_with_an_editor_gets_a_generator(data_folder, caplog):
    older = ROOT / "tests/model/store/version-2"
    pipeline(tuning(older, dev=()), data_folder).run()
    after = ModelFolder.open(data_folder / "model")
    assert after.digest == ModelFolder.open(older).digest and "no generator" in caplog.text
    assert after.generator.encoder == SMALL.generator.encoder and not after.rewriter


def test_a_recipe_for_the_editor_trains_a_new_generator_and_says_so(data_folder, caplog):
    (data_folder / "r.toml").write_text(
        'extends = "small-rewriter-more"\nstages = [{ name = "all", train = { own = 0.002 } }]\n'
        '[corpora.own]\nfiles = ["builtin:rewriting/chats/train-talk.txt"]\n'
        '[rewriter]\ntold_by = "small"\nearlier_share = 0\n'
        "[rewriter.architecture]\nlora_rank = 2\nwindow = 192\nwidth = 192"
    )
    run = first_run(pipeline(load_recipe(str(data_folder / "r.toml")), data_folder), "rewriter")
    assert "now trains a generator" in caplog.text
    assert run.network.trained()["decoder.layers.0.own.key.lora_in"].shape == (2, 512)
    assert torch.isfinite(run.loss())


def test_a_teacher_labels_chats_that_have_no_labels(tmp_path):
    turns = "I bought a kettle.", "A good choice.", "Is it heavy?", "Not very.", "Thanks!"
    roles = [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(turns)]
    (tmp_path / "raw.jsonl").write_text(json.dumps({"id": "a", "messages": roles}))
    corpora = {"raw": RewriteCorpus(("raw.jsonl",), layout="unlabelled", teacher="small")}
    recipe = replace(tuning(), corpora=corpora, stages=(Stage("only", {"raw": 1}),))
    task = pipeline(recipe, tmp_path).model.tasks["rewriter"]
    labelled = task.examples("raw", recipe.stages[0], ()).inputs[-1]
    found = [own.turns[0] for own in kept_examples(labelled, list[Situation])]
    assert [(turn.kinds, turn.rewrite) for turn in found] == [
        (("follow_up",), "Is the kettle heavy?"),
        (("social",), "Thanks!"),
    ]


@pytest.mark.parametrize(
    ("rewrite", "kinds"),
    [
        ("What does the kayak weigh?", ("follow_up",)),
        ("Please state the shipping price.", ("complete", "social")),
        ("How much is … to ship?", ("unknown",)),
    ],
)
def test_a_free_rewrite_is_a_follow_up_only_if_it_draws_on_the_history(tmp_path, rewrite, kinds):
    path = write(tmp_path / "a.jsonl", [("I got a kayak.", "How much is shipping?", rewrite)])
    assert next(read_file(path, "pairs")).turns[0].kinds == kinds


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"messages": []}', "line 2: .*rewrite"),
        ('{"messages": [], "rewrite": "x"}', "line 2: .*no spoken"),
        ("{", "line 2: not valid"),
    ],
)
def test_a_bad_pair_names_its_line(tmp_path, line, message):
    path = write(tmp_path / "a.jsonl", [("Hello.", "Yes.", "Yes.")])
    path.write_text(f"{path.read_text()}\n{line}\n")
    with pytest.raises(FormatError, match=f"a.jsonl, {message}"):
        list(read_file(path, "pairs"))


@pytest.mark.parametrize("line", ["+ pronoun | is it", "+ odd | a", "+ full | a | b", "Hello"])
def test_a_bad_written_turn_names_its_line(tmp_path, line):
    (tmp_path / "a.txt").write_text(f"# Notes.\nU: Hello\n{line}")
    with pytest.raises(FormatError, match=r"a\.txt, line 3"):
        list(read_file(tmp_path / "a.txt", "branching"))


def test_restored_terms_by_hand(tmp_path):
    pair = "Tell me of red kites and owls.", "Are they rare?", "Are red kites in Wales rare?"
    (turn,) = measure.cases(read_file(write(tmp_path / "a.jsonl", [pair]), "pairs"))
    assert turn.wanted == {"red", "kite"}
    scores = measure.restored_terms([turn], ["Are kites, owls, bats and Wales rare?"])
    assert scores == {"precision": 50.0, "recall": 50.0, "f1": 50.0}
    assert turn.is_right("Are red kites rare?") and not turn.is_right("Are kites rare?")


@pytest.mark.parametrize(
    ("kind", "key", "right"),
    [
        ("pronoun", {"must": [["kite", "hawk"], ["red"]]}, ["red Kites"]),
        ("pronoun", {"must": [["kite"]], "optional": True}, ["they", "kites", "red Kites"]),
        ("full", {"must": []}, ["they"]),
        ("redo", {"must": []}, []),
    ],
)
def test_a_key_by_hand(tmp_path, kind, key, right):
    row = {"chat": "a", "messages": chat("Kites.", "Are they rare?"), "must_not": ["owl"]}
    (tmp_path / "a.jsonl").write_text(json.dumps(row | key | {"kind": kind}))
    (turn,) = measure.cases(read_file(tmp_path / "a.jsonl", "keyed"))
    subjects = ["they", "kites", "red Kites", "red kites and owls"]
    assert [words for words in subjects if turn.is_right(f"Are {words} rare?")] == right


def test_saved_wrong_and_repaired_by_hand():
    turns = [(True, True, True), (True, False, False), (False, False, True), (False, True, True)]
    assert measure.shares(turns) == {"saved": 50.0, "wrong": 50.0, "repaired": 66.7}


@pytest.mark.parametrize(("year", "f1"), [(2020, 62.7), (2021, 40.4)])
def test_the_measure_gives_the_organisers_rewriter_its_known_score(data, year, f1):
    (path,) = (data / f"treccastweb/{year}").glob("*.json")
    turns, theirs = (
        list(measure.cases(read_file(path, own))) for own in ("cast", "cast-automatic")
    )
    assert measure.restored_terms(turns, [turn.reference for turn in theirs])["f1"] == f1
