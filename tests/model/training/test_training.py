import json
import shutil

import pytest
import torch
from msgspec.structs import replace
from safetensors.numpy import load_file

from dialcoref import Entity, Resolver, from_messages, score, write_documents
from dialcoref.model.errors import ModelError
from dialcoref.model.ranking.decoding import NO_MENTION, REFERRING
from dialcoref.model.store.architecture import Decoding
from dialcoref.model.store.folder import SHIPPED, ModelFolder
from dialcoref.model.training.cache import kept_examples, kept_weights
from dialcoref.model.training.pipeline import Pipeline
from dialcoref.model.training.recipe import Recipe, Stage, load_chain
from dialcoref.model.training.resolver.distillation import Labels
from tests.model.training.tiny import (
    DIALOGUES,
    OWN,
    TINY,
    confidences,
    first_run,
    gradients,
    has_fallen,
    in_torch,
    losses,
    pipeline,
    tiny_recipe,
)
from tests.support import chat, run, train

VAN = from_messages(chat("Maria sold the van.", "It was old, she said."))


@pytest.fixture
def corpus(tmp_path):
    write_documents(DIALOGUES, tmp_path / "own.conllua")
    return tmp_path


def test_the_loss_falls_and_the_folder_answers_as_the_network_does(corpus):
    # With no threshold it has mentions, however the run ends.
    decoding = Decoding(mention_threshold=0.02)
    recipe = replace(tiny_recipe(epochs=8, head_rate=2e-3, dev=("own",)), decoding=decoding)
    training = pipeline(recipe, corpus)
    assert has_fallen(losses(training)["only"])
    manifest, expected = ModelFolder.open(corpus / "model").manifest, in_torch(training, decoding)
    reported = manifest.provenance["stages"][0]["dev_conll_f1"]["own"]
    assert reported == round(score(DIALOGUES, expected).conll, 2)
    resolver = Resolver(corpus / "model", device="cpu", precision="fp32", cache_dir=corpus)
    expected = confidences(in_torch(training, manifest.decoding))
    assert expected and confidences(map(resolver.resolve, DIALOGUES)) == pytest.approx(
        expected, abs=0.01
    )


def spans_raised(run):
    """Those that the next step makes likelier as referring mentions."""
    (gradient,) = gradients(run, run.network.spans)
    found = (gradient[..., REFERRING] < 0).nonzero().tolist()
    return {(start, start + extra + 1) for start, extra in found}


def test_the_gradient_raises_the_marked_spans_and_no_others(tmp_path):
    spans = ((0, 1), (9, 10)), ((2, 4), (5, 6))
    write_documents([VAN.with_entities(map(Entity, "12", spans))], tmp_path / "own.conllua")
    run = first_run(pipeline(tiny_recipe(), tmp_path), "resolver")
    assert spans_raised(run) == {*spans[0], *spans[1]}


def test_a_student_is_drawn_to_its_teachers_probabilities_without_annotation(tmp_path):
    write_documents([VAN], tmp_path / "own.conllua")
    student = pipeline(
        tiny_recipe(replace(OWN, teacher="small"), epochs=12, step_subwords=1, head_rate=2e-3),
        tmp_path,
    )
    taught = {span for entity in Resolver("small").resolve(VAN).entities for span in entity.spans}
    run = first_run(student, "resolver")
    (gradient,) = gradients(run, run.network.spans)
    strongest = gradient[..., NO_MENTION].flatten().topk(len(taught)).indices.tolist()
    places = (divmod(index, gradient.shape[1]) for index in strongest)
    assert {(start, start + extra + 1) for start, extra in places} == taught != set()
    assert has_fallen(losses(student, until="only")["only"], to=0.8)


def link_gradients(folder, **options):
    """By `small`'s scores, with only the people marked. A positive one lowers its score."""
    write_documents([VAN.with_entities([Entity("1", ((0, 1), (9, 10)))])], folder / "own.conllua")
    recipe = replace(tiny_recipe(replace(OWN, **options)), architecture=None, start_from="small")
    run = first_run(pipeline(recipe, folder), "resolver")
    scores, kept = run.network.links.scores, []

    def keeping(pairs):
        kept.append(scores(pairs))
        return kept[0]

    run.network.links.scores = keeping
    loss = run.loss()
    return kept[0]._make(torch.autograd.grad(loss, kept[0]))


@pytest.mark.parametrize("every_pronoun", [True, False])
def test_an_unmarked_pronoun_is_unlearned_only_where_all_are_marked(tmp_path, every_pronoun):
    # The rows are "Maria", "the van", "It" and "she".
    _, van, it, _ = link_gradients(tmp_path, partial=True, every_pronoun=every_pronoun).links
    assert (it.sum() > 0) == every_pronoun and not van.any()


@pytest.mark.parametrize("marked", [True, False])
def test_members_of_plurals_are_unlearned_only_where_they_are_marked(tmp_path, marked):
    assert link_gradients(tmp_path, split_antecedents=marked).members.any() == marked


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
    """On a scheme that it does not know, in which verbs are the only mentions."""
    document = from_messages(chat("The van broke.", "The lamp broke."))
    for split in ("train", "dev"):
        verbs = document.with_entities([Entity("1", ((2, 3), (6, 7)))])
        write_documents([verbs], tmp_path / split / "own.jsonl")
    (recipe,) = load_chain(["fine-tune"], start_from="small")
    stage = replace(recipe.stages[0], epochs=20, step_subwords=1, casual_share=0)
    tuning = pipeline(replace(recipe, stages=(stage,)), tmp_path)
    assert spans_raised(first_run(tuning, "resolver")) == {(2, 3), (6, 7)}
    assert has_fallen(losses(tuning)["fine-tune"])
    before, after = ModelFolder.open("small"), ModelFolder.open(tmp_path / "model")
    assert after.manifest.provenance["started_from"]["name"] == before.manifest.name
    assert after.layers.digest == before.layers.digest
    found = Resolver(after.path, cache_dir=tmp_path).resolve(verbs, gold_mentions=True)
    assert found.heads.keys() == {(2, 3), (6, 7)}
    tuned, shipped = (load_file(model.path / "weights.safetensors") for model in (after, before))
    name = "encoder.layers.5.query.weight"
    assert 0 < abs(tuned[name] - shipped[name]).max() < 0.02
    assert after.generator.digest == before.generator.digest


def test_a_missing_corpus_is_found_before_training(tmp_path):
    failed = run("train", "base", "--data", tmp_path, "-o", tmp_path / "model", status=1)
    assert "no file under" in failed.stderr


def test_a_stage_starts_from_the_mean_of_two_and_learns_from_its_own_labels(corpus):
    corpora, name = {"own": OWN, "raw": replace(OWN, teacher="self")}, "spans.opening.weight"
    first = tuple(Stage(name, {"own": 1}, step_subwords=40) for name in "ab")

    def weights(*start_from):
        """Of the three stages, and of the teacher."""
        stages = (*first, Stage("last", {"raw": 1}, start_from=start_from, head_rate=1e-5))
        recipe = Recipe("tiny", corpora, stages, TINY, decoding=Decoding(mention_threshold=0.02))
        training = pipeline(recipe, corpus)
        training.run(until="last")
        trained = training.model.tasks["resolver"].trained
        labelling = trained[-1].inputs[-1]
        teacher = labelling.inputs[0]
        labels = [[e.spans for e in own.entities] for own in kept_examples(labelling, list[Labels])]
        resolver = Resolver(teacher.folder, device="cpu", threads=1)
        assert any(labels)
        assert labels == [[e.spans for e in resolver.resolve(d).entities] for d in DIALOGUES]
        return [kept_weights(step)[name] for step in (*trained, teacher)]

    a, b, student, teacher = weights("a", "b")
    mean = (a + b) / 2
    assert (a - mean).abs().max() > 5e-4
    assert torch.allclose(teacher, mean, atol=1e-4) and 0 < (student - mean).abs().max() < 2e-4
    # With another start, the teacher of the first run must not come back.
    assert torch.equal(weights("a")[-1], a)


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
        load_chain([str(second), str(first)])
    with pytest.raises(ModelError, match="is the model to start from"):
        Pipeline(load_chain([str(second)] * 2, str(corpus / "model")), corpus, corpus / "model")
