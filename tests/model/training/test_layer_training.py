import msgspec

from dialcoref import Resolver, write_documents
from dialcoref.model.store.folder import ModelFolder
from dialcoref.model.training.corpora.gum import read_gumbridge, with_layers
from dialcoref.model.training.corpora.trees import read_treebank
from dialcoref.model.training.layers.losses import LayerRun
from dialcoref.model.training.layers.measure import best_threshold
from dialcoref.model.training.layers.task import LayerTask
from dialcoref.model.training.recipe import load_chain, load_recipe
from dialcoref.ua_format.document import Bridge
from dialcoref.ua_format.layers import Deixis, deixis_entities, deixis_links
from dialcoref.ua_format.reading import parse_document
from tests.model.training.test_recipes import GUM_STYLE
from tests.model.training.tiny import first_run, gradients, has_fallen, losses, pipeline

TEXT = """# entities = inline
A: We saw {the red van|1}. {Rain|2} fell.
B: {That|3} explains {a tree|4}.
"""


def test_the_heads_are_drawn_to_a_teams_own_conventions(tmp_path):
    """No shipped model heads a phrase by its article, or bridges a tree to a van."""
    plain = parse_document(TEXT, "transcript")
    own = plain.with_entities(
        plain.entities,
        bridges=[Bridge((11, 13), (2, 5))],
        deixis=deixis_entities([Deixis((9, 10), ((0, 6),))]),
        heads={(2, 5): 2, (11, 13): 11},
    )
    for split in ("train", "dev"):
        write_documents([own], tmp_path / split / "a.conllua")
    (recipe,) = load_chain(["own-layers"], start_from="small")
    stage = msgspec.structs.replace(recipe.stages[0], epochs=40, step_subwords=1)
    training = pipeline(msgspec.structs.replace(recipe, stages=(stage,)), tmp_path)

    def raised(head):
        run = first_run(training, "layers")
        return (gradients(run, run.network.heads[head])[0] < 0).nonzero().tolist()

    # The options are the words of "the red van", "Rain", "That" and "a tree".
    assert raised("naming") == [[0], [5]]
    # A row for each anaphor. The first column is for no link.
    assert [column for _, column in raised("bridging")] == [0, 0, 1]
    assert raised("deixis") == [[0, 3]]
    assert has_fallen(losses(training)["layers"])
    found = Resolver(tmp_path / "model", cache_dir=tmp_path).resolve(own, gold_mentions=True)
    assert found.heads.keys() >= own.heads.keys()
    before, after = ModelFolder.open("small"), ModelFolder.open(tmp_path / "model")
    assert after.layers.digest != before.layers.digest
    assert (after.digest, after.generator.digest) == (before.digest, before.generator.digest)


def test_a_document_that_is_trained_on_is_scored_by_heads_that_never_saw_it(tmp_path, monkeypatch):
    plain = parse_document(TEXT, "transcript")
    own = plain.with_entities(plain.entities, bridges=[Bridge((11, 13), (2, 5))])
    # Each has a length of its own, by which its lessons are known.
    for number in range(5):
        longer = parse_document(TEXT + "A: Yes.\n" * number, "transcript")
        longer = longer.with_entities(longer.entities, bridges=own.bridges)
        write_documents([longer], tmp_path / "train" / f"{number}.conllua")
    (recipe,) = load_chain(["own-layers"], start_from="small")
    stage = msgspec.structs.replace(recipe.stages[0], epochs=1, dev=("train",))
    taught, scorers, begin, found = {}, [], LayerRun.__init__, LayerTask._found

    def begun(run, network, stage, lessons, seed):
        taught[network] = [document[0].subwords for document in lessons["train"]]
        begin(run, network, stage, lessons, seed)

    def scored(task, document, network):
        scorers.append(network)
        return found(task, document, network)

    monkeypatch.setattr(LayerRun, "__init__", begun)
    monkeypatch.setattr(LayerTask, "_found", scored)
    losses(pipeline(msgspec.structs.replace(recipe, stages=(stage,)), tmp_path), "layers")
    everything, *folds = taught.values()
    assert len(set(everything)) == 5 and sorted(map(len, folds)) == [3, 4, 4, 4]
    for length, network in zip(everything, scorers, strict=True):
        assert length not in taught[network]


def test_no_earlier_stage_trains_on_the_files_that_are_cross_validated():
    recipe = load_recipe("small-layers")
    *earlier, last = recipe.stages_of("layers")
    folded = {recipe.corpora[name].files for name in last.dev if name in last.train}
    seen = {recipe.corpora[name].files for stage in earlier for name in stage.train}
    assert folded and seen and folded.isdisjoint(seen)


def test_a_low_threshold_must_be_clearly_better():
    assert best_threshold(lambda t: 20.2 if t < 0.15 else 20 if t <= 0.3 else 5) == 0.275
    assert best_threshold(lambda t: 30 if t < 0.15 else 20) == 0.1
    assert best_threshold(lambda t: 1 / t) == 0.1
    assert best_threshold(lambda t: 0) is None


def test_gums_links_to_clauses_become_deixis(tmp_path):
    rows = [
        line if line.startswith("#") else "\t".join(line.split()) for line in GUM_STYLE.split("\n")
    ]
    (tmp_path / "a.conllu").write_text("\n".join(rows))
    with (tmp_path / "a.conllu").open("rb") as file:
        (parsed,) = read_treebank(file, "a")
    document = with_layers(parsed, arrau_style=False)
    (link,) = deixis_links(document)
    assert [document.text(s) for s in (link.anaphor, *link.antecedents)] == ["That", "Nobody knows"]
    assert document.words[document.heads[2, 5]] == "cats"


def test_gumbridge_is_put_on_gums_words(data):
    with (data / "gum/dep/GUM_voyage_athens.conllu").open("rb") as file:
        (document,) = read_treebank(file, "athens")
    bridges = list(read_gumbridge(data / "gumbridge/data/dev/GUM_voyage_athens.tsv", document))
    mentions = {span for entity in document.entities for span in entity.spans}
    assert len(bridges) > 20 and all(bridge.anchor < bridge.anaphor for bridge in bridges[:10])
    assert sum({*bridge[:2]} <= mentions for bridge in bridges) > 0.9 * len(bridges)
