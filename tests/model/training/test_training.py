import json
import shutil
from dataclasses import replace

import msgspec
import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from dialcoref import Entity, Resolver, from_messages, read_documents, score, write_documents
from dialcoref.model.errors import ModelError
from dialcoref.model.store.architecture import Architecture, EncoderSource
from dialcoref.model.store.folder import SHIPPED, ModelFolder
from dialcoref.model.training import checkpoints
from dialcoref.model.training.recipe import Corpus, Recipe, RewriterRecipe, Stage
from dialcoref.model.training.rewriting.trainer import RewriterTrainer
from dialcoref.model.training.trainer import Trainer
from dialcoref.model.training.trainers import chain
from tests.support import ROOT, chat, run, train

MINI_LM = EncoderSource(
    "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
)
TINY = Architecture(MINI_LM, frozen_layers=5, lora_rank=4, window=48, context=8, mention_width=64)
DIALOGUES = list(read_documents(ROOT / "service/playground/examples.txt"))


def tiny_recipe(**stage):
    stages = (Stage("only", {"own": 1}, step_subwords=40, casual_share=0, **stage),)
    return Recipe("tiny", {"own": Corpus(("own.conllua",))}, stages, TINY)


def assert_has_rewriter_of_small(model):
    (trunk, own), (resolver, shipped) = (
        ModelFolder.open(name).rewriter.tensors() for name in (model, "small")
    )
    encoder = {name: value for name, value in resolver.items() if name.startswith("encoder.")}
    np.testing.assert_equal([trunk, own], [encoder, shipped])


@pytest.fixture
def corpus(tmp_path):
    write_documents(DIALOGUES, tmp_path / "own.conllua")
    return tmp_path


def test_a_model_learns_its_training_data_and_runs_from_its_folder(corpus):
    recipe = tiny_recipe(epochs=70, head_rate=2e-3, dev=("own",))
    manifest = Trainer(recipe, corpus, corpus / "model", "cpu").train()
    assert manifest.provenance["stages"][0]["dev_conll_f1"]["own"] > 90
    resolver = Resolver(corpus / "model", device="cpu", cache_dir=corpus)
    assert score(DIALOGUES, map(resolver.resolve, DIALOGUES)).conll > 85


def test_a_resumed_run_gives_the_weights_of_an_unbroken_one(corpus, monkeypatch):
    monkeypatch.setattr(checkpoints, "_CHECKPOINT_SECONDS", 0)
    recipe, steps = tiny_recipe(epochs=2), []

    def interrupt(stage, done, total, loss):
        if done == 4:
            raise KeyboardInterrupt

    Trainer(recipe, corpus, corpus / "unbroken", "cpu", 1).train()
    with pytest.raises(KeyboardInterrupt):
        Trainer(recipe, corpus, corpus / "resumed", "cpu", 1).train(interrupt)
    Trainer(recipe, corpus, corpus / "resumed", "cpu", 1).train(
        lambda _, done, *__: steps.append(done)
    )
    Trainer(msgspec.structs.replace(recipe, seed=2), corpus, corpus / "other", "cpu", 1).train()
    unbroken, resumed, other = (
        (corpus / name / "weights.safetensors").read_bytes()
        for name in ("unbroken", "resumed", "other")
    )
    assert steps[0] == 5 and unbroken == resumed != other


def test_the_papers_recipe_runs_on_stand_in_files(tmp_path):
    for name in ("train/data/english/a.v4_gold_conll", "development/data/english/b.v4_gold_conll"):
        write_documents(DIALOGUES[:1], tmp_path / "ontonotes" / name)
    for name in ("arrau/rst.CONLLUA", "codi-crac/train/a.CONLLUA", "codi-crac/dev/b.CONLLUA"):
        write_documents(DIALOGUES[:1], tmp_path / name)
    done = train("paper", tmp_path, tmp_path / "model")
    assert "After pretrain" in done.stderr and "CoNLL F1 on codi-crac-dev" in done.stderr
    answer = run(
        "resolve", "--json", "--model", tmp_path / "model", "--cache-dir", tmp_path, stdin="A: Hi"
    )
    assert json.loads(answer.stdout)["model"] == "paper"


def test_the_shipped_model_can_be_fine_tuned(tmp_path):
    """It learns a scheme that it did not know, in which verbs are the only mentions."""
    document = from_messages(chat("The van broke.", "The lamp broke."))
    verbs = document.with_entities([Entity("1", ((2, 3), (6, 7)))])
    for split, count in (("train", 500), ("dev", 1)):
        copies = (replace(verbs, id=str(number)) for number in range(count))
        write_documents(copies, tmp_path / split / "own.jsonl")
    train("fine-tune", tmp_path, tmp_path / "model", "--start-from", "small")
    provenance = json.loads((tmp_path / "model/model.json").read_text())["provenance"]
    assert provenance["started_from"]["name"].startswith("small")
    before, after = Resolver("small"), Resolver(tmp_path / "model", cache_dir=tmp_path)
    assert after.resolve(document).heads.keys() == {(2, 3), (6, 7)}
    assert [
        score([verbs], [r.resolve(document)]).metrics["mentions"].f1 for r in (before, after)
    ] == [0, 100]
    tuned, shipped = (
        load_file(path / "weights.safetensors") for path in (tmp_path / "model", SHIPPED / "small")
    )
    name = "encoder.layers.5.query.weight"
    assert 0 < abs(tuned[name] - shipped[name]).max() < 0.02
    assert_has_rewriter_of_small(tmp_path / "model")


def taking_over(lender, resolver, corpus, moved=False):
    # No pronoun, since a tiny resolver finds no antecedent.
    turns = chat("What is the population of Lisbon?", "About 550,000.", "What about Porto?")
    pair = {"messages": turns, "rewrite": "What is the population of Porto?"}
    (corpus / "own.jsonl").write_text(json.dumps(pair))
    corpora = {"own": Corpus(("own.jsonl",), teaches="rewriting")}
    stages = (Stage("only", {"own": 1} if moved else {}, dev=("own",)),)
    wishes = RewriterRecipe(taken_from=lender, onto_resolver=moved)
    recipe = Recipe("both", corpora, stages, start_from=str(resolver), rewriter=wishes)
    return RewriterTrainer(recipe, corpus, corpus / "both", "cpu")


def test_a_new_resolver_takes_over_a_rewriter(corpus):
    small = ModelFolder.open("small").manifest
    alike = msgspec.structs.replace(TINY, speaker_tokens=False, restore_apostrophes=True)
    recipe = msgspec.structs.replace(tiny_recipe(epochs=20), architecture=alike)
    Trainer(recipe, corpus, corpus / "resolver", "cpu").train()
    manifest = taking_over("small", corpus / "resolver", corpus).train()
    assert manifest.min_confidence == small.min_confidence
    assert manifest.rewriter.provenance["dev"]["own"]["recall"] == 100
    assert_has_rewriter_of_small(corpus / "both")
    assert ModelFolder.open(corpus / "both").digest == ModelFolder.open(corpus / "resolver").digest

    mover = taking_over("small", corpus / "resolver", corpus, moved=True)
    name = "encoder.layers.0.query.weight"  # `small` changed it, and the new resolver did not.
    pretrained = Trainer(recipe, corpus, corpus / "unused", "cpu").network.state_dict()[name]
    assert torch.equal(mover.network.state_dict()[name], pretrained)
    mover.train()
    assert ModelFolder.open(corpus / "both").rewriter.weights[0].parent == corpus / "both"


def test_a_rewriter_of_another_encoder_is_refused(corpus):
    with pytest.raises(ModelError, match=r"differ in `architecture\.encoder`"):
        taking_over("base", "small", corpus)


def test_a_missing_corpus_is_found_before_training(tmp_path):
    failed = run("train", "base", "--data", tmp_path, "-o", tmp_path / "model", status=1)
    assert "no file under" in failed.stderr


def test_a_teacher_is_trained_once_by_its_recipe(corpus):
    (corpus / "teacher.toml").write_text(
        'extends = "ablations/reference"\n[[stages]]\nname = "teacher"\ntrain = { own = 1 }\n'
        '[corpora.own]\nfiles = ["own.conllua"]'
    )
    corpora = {"own": Corpus(("own.conllua",), teacher=f"recipe:{corpus / 'teacher.toml'}")}
    recipe = msgspec.structs.replace(tiny_recipe(), corpora=corpora)

    def stages_run():
        names = []
        Trainer(recipe, corpus, corpus / "model", "cpu").train(lambda name, *_: names.append(name))
        return list(dict.fromkeys(names))

    assert stages_run() == ["teacher", "labelling own", "only"]
    assert stages_run() == ["labelling own"]


def test_a_student_learns_from_a_teacher_without_annotation(tmp_path):
    bare = [document.with_entities(()) for document in DIALOGUES]
    write_documents(bare, tmp_path / "raw.jsonl")
    corpora = {"own": Corpus(("raw.jsonl",), teacher="base")}
    recipe = msgspec.structs.replace(tiny_recipe(epochs=70, head_rate=2e-3), corpora=corpora)
    Trainer(recipe, tmp_path, tmp_path / "model", "cpu").train()
    student, teacher = Resolver(tmp_path / "model", cache_dir=tmp_path), Resolver(device="cpu")
    assert score(map(teacher.resolve, bare), map(student.resolve, bare)).conll > 80


def test_a_stage_starts_from_the_mean_of_two_and_learns_from_its_own_labels(corpus):
    corpora = {"own": Corpus(("own.conllua",)), "raw": Corpus(("own.conllua",), teacher="self")}
    kept, name = corpus / "model/checkpoints", "spans.opening.weight"
    first = tuple(Stage(name, {"own": 1}, step_subwords=40) for name in "ab")

    def weights(stage):
        return torch.load(max(kept.glob(f"{stage}-*.pt"), key=lambda p: p.stat().st_mtime))[
            "trained"
        ][name]

    def teacher_and_student(*start_from):
        stages = (*first, Stage("last", {"raw": 1}, start_from=start_from, head_rate=1e-5))
        trainer = Trainer(Recipe("tiny", corpora, stages, TINY), corpus, corpus / "model", "cpu")
        trainer.train()
        teacher = Resolver(kept / "teacher", device="cpu")
        labels = [[e.spans for e in document.entities] for document in trainer._documents["raw"]]
        assert labels == [[e.spans for e in teacher.resolve(d).entities] for d in DIALOGUES]
        return torch.tensor(load_file(kept / "teacher/weights.safetensors")[name]).float(), weights(
            3
        )

    teacher, student = teacher_and_student("a", "b")
    mean = (weights(1) + weights(2)) / 2
    assert (weights(1) - mean).abs().max() > 5e-4
    assert torch.allclose(teacher, mean, atol=1e-4) and 0 < (student - mean).abs().max() < 1e-4
    # With another start, the teacher of the first run must not come back.
    assert torch.allclose(teacher_and_student("a")[0], weights(1), atol=1e-4)


def test_singletons_can_be_left_out(tmp_path, resolver):
    shutil.copytree(SHIPPED / "base", tmp_path / "model")
    manifest = tmp_path / "model/model.json"
    manifest.write_text(manifest.read_text().replace('"singletons": true', '"singletons": false'))
    whole = resolver.resolve(DIALOGUES[0]).entities
    kept = Resolver(tmp_path / "model", device="cpu").resolve(DIALOGUES[0]).entities
    expected = [e.spans for e in whole if len(e.spans) > 1 or not e.referring]
    assert [e.spans for e in kept] == expected and len(kept) < len(whole)


def test_each_of_several_recipes_goes_on_from_the_one_before(corpus):
    own = '[[stages]]\nname = "only"\ntrain = { own = 1 }\n[corpora.own]\nfiles = ["own.conllua"]'
    first, second = corpus / "first.toml", corpus / "second.toml"
    first.write_text(f'extends = "ablations/reference"\nname = "first"\n{own}')
    second.write_text(f'name = "second"\nstart_from = "base"\n{own}')
    train(first, corpus, corpus / "model", second)
    manifest = ModelFolder.open(corpus / "model").manifest
    assert (manifest.name, manifest.provenance["started_from"]["name"]) == ("second", "first")

    with pytest.raises(ModelError, match=r"first\.toml' makes a new model"):
        chain([str(second), str(first)], corpus / "other")
    with pytest.raises(ModelError, match="is the model to start from"):
        chain([str(second)] * 2, corpus / "model", str(corpus / "model"))


@pytest.mark.parametrize("every_pronoun", [True, False])
def test_an_unmarked_pronoun_is_unlearned_only_where_all_are_marked(tmp_path, every_pronoun):
    document = from_messages(chat("Maria sold the van.", "It was old, she said."))
    people = document.with_entities([Entity("1", ((0, 1), (9, 10)))])
    write_documents([people], tmp_path / "own.conllua")
    corpora = {"own": Corpus(("own.conllua",), partial=True, every_pronoun=every_pronoun)}
    stage = Stage("only", {"own": 1}, epochs=20, step_subwords=1, encoder_rate=1e-4, casual_share=0)
    recipe = Recipe("partial", corpora, (stage,), start_from="small")
    Trainer(recipe, tmp_path, tmp_path / "model", "cpu").train()
    entities = Resolver(tmp_path / "model", cache_dir=tmp_path).resolve(document).entities
    assert (((2, 4), (5, 6)) in [entity.spans for entity in entities]) != every_pronoun
