import re
from dataclasses import replace

import msgspec
import pytest

from dialcoref import (
    Entity,
    FormatError,
    ModelError,
    from_messages,
    read_documents,
    write_documents,
)
from dialcoref.model.training.corpora.labels import labels_of, relations_of
from dialcoref.model.training.corpora.options import LayerCorpus, ResolverCorpus
from dialcoref.model.training.corpora.reading import read_corpus
from dialcoref.model.training.pipeline import Pipeline
from dialcoref.model.training.recipe import RECIPES, load_recipe
from dialcoref.model.training.rewriter import layouts
from dialcoref.model.training.steps import Given, in_order
from dialcoref.ua_format.document import Bridge
from dialcoref.ua_format.layers import Deixis, deixis_entities, deixis_links
from tests.support import chat

SHIPPED = [
    path.relative_to(RECIPES).with_suffix("").as_posix()
    for path in sorted(RECIPES.rglob("*.toml"))
    if path.parent.name != "shared"
]

RELEASED = """base base-calibration base-layers base-more base-rewriter base-rewriter-calibration
    base-rewriter-more calibrate fine-tune fine-tune-rewriter large own-layers paper small
    small-calibration small-layers small-more small-rewriter small-rewriter-calibration
    small-rewriter-more small-rewriter-moved ablations/mixed ablations/no-singletons
    ablations/no-speakers ablations/reference extensions/attended-antecedent extensions/attention
    extensions/cluster-merging extensions/cluster-merging-easy-first extensions/cluster-merging-mean
    extensions/encoder extensions/entity-equalization extensions/plain extensions/roles
    extensions/span-clustering extensions/syntax""".split()

EVERY_RELEASED_KEY = """
name = "own"
start_from = "base"
seed = 2
min_confidence = 0.5
decoding = { singletons = false }

[[stages]]
name = "only"
train = { own = 1 }
epochs = 2
dev = ["own"]
encoder_rate = 1e-4
head_rate = 1e-4
step_subwords = 100
casual_share = 0
int8 = true
start_from = []
copy_scheme = {}

[corpora.own]
files = ["*"]
scheme = "gum"
documents = ["a*"]
exclude = ["b"]
partial = true
every_pronoun = false
arrau_style = true
teacher = "base"
max_words = 10
from_trees = true
gumbridge = "*.tsv"
layout = "marked"
restorable = true
digression_share = 0.5
digression_from = "own"
spelt_out_share = 0.5
"""

GUM_STYLE = """\
# newdoc id = one
1 There there PRON _ _ 2 expl _ _
2 are be VERB _ _ 0 root _ _
3 cats cat NOUN _ _ 2 nsubj _ Entity=(1(2)
4 and and CCONJ _ _ 5 cc _ _
5 dogs dog NOUN _ _ 3 conj _ Entity=(3)1)

1 They they PRON _ _ 3 nsubj _ Entity=(1)
2 are be AUX _ _ 3 cop _ _
3 pets pet NOUN _ _ 0 root _ Entity=(1)

1 Nobody nobody PRON _ _ 2 nsubj _ Entity=(4(5)
2 knows know VERB _ _ 0 root _ Entity=4)

1 That that PRON _ _ 2 nsubj _ Entity=(4)
2 helps help VERB _ _ 0 root _ _
3 of of ADP _ _ 4 case _ _
4 course course NOUN _ _ 2 obl _ _
"""


def trained_on(recipe):
    return {name: recipe.corpora[name] for stage in recipe.stages for name in stage.train}


def runs_of_words(words):
    """The same for a text under any id, casing or word splitting."""
    letters = [word for word in re.findall(r"[a-z]+", " ".join(words).lower()) if len(word) > 3]
    return set(map(hash, zip(*(letters[skipped:] for skipped in range(5)), strict=False)))


def texts(corpus, data):
    if corpus.teaches == "rewriting":
        chats = {own.chat: own for own in layouts.read_corpus("", corpus, data)}
        return [[own.said, own.turns[0].text] for own in chats.values()]
    choice = ResolverCorpus(corpus.files, corpus.documents, corpus.exclude, teacher="any")
    is_treebank = corpus.teaches in ("syntax", "roles")
    return [document.words for document in read_corpus("", corpus if is_treebank else choice, data)]


def test_no_shipped_recipe_trains_on_a_held_out_document(data):
    own = ("paper", "fine-tune", "fine-tune-rewriter", "own-layers")
    public = [load_recipe(name) for name in SHIPPED if name not in own]
    corpora = {(c.files, c.documents, c.exclude): c for r in public for c in trained_on(r).values()}
    trained = set()
    for corpus in corpora.values():
        trained.update(*map(runs_of_words, texts(corpus, data)))
    gum_held_out = (data / "gum/splits.md").read_text().partition("## train")[0].split()
    paths = [*data.glob("CODI-CRAC21-Corpus/*.CONLLUA")]
    paths += [path for path in data.glob("gum/dep/*.conllu") if path.stem in gum_held_out]
    held_out = [document.words for path in paths for document in read_documents(path)]
    dev = load_recipe("base").corpora | load_recipe("base-rewriter").corpora
    for name in (
        "ami-dev",
        "mmc-dev",
        "cast-2020",
        "cast-2021",
        "written-dev",
        "own-dev",
        "own-test",
    ):
        held_out += texts(dev[name], data)
    runs = list(filter(None, map(runs_of_words, held_out)))
    assert len(runs) > 200 and max(len(own & trained) / len(own) for own in runs) < 0.4


@pytest.mark.parametrize("name", ["large", "base", "small"])
def test_a_models_recipe_reads_no_shipped_model_and_ends_on_peoples_annotation(
    data, tmp_path, name
):
    recipe = load_recipe(name)
    parts = Pipeline([recipe], data, tmp_path).model
    steps = in_order(map(parts.needed, ("resolver", "layers", "calibration")))
    assert not any(isinstance(read, Given) for step in steps for read in step.inputs)
    assert ("large:resolver" in [step.name for step in steps]) == (name != "large")
    *earlier, last = (s for s in recipe.stages_of("resolver") if s.train)
    assert not any(recipe.corpora[n].teacher or recipe.corpora[n].labels for n in last.train)
    assert "edited-ami" in earlier[-1].train and "mmc-dev" in last.dev


@pytest.mark.parametrize(
    ("name", "documents", "has_plurals"),
    [
        ("ami", 24, False),
        ("persuasion", 26, False),
        ("ami-more", 28, True),
        ("persuasion-more", 35, True),
        ("persuasion-further", 60, True),
        ("ami-extra", 18, True),
        ("persuasion-extra", 40, True),
        ("chats", 54, True),
    ],
)
def test_the_post_edited_labels_fit_the_words_as_they_are_split_today(
    data, name, documents, has_plurals
):
    corpus = load_recipe("large").corpora[f"edited-{name}"]
    found = read_corpus(name, corpus, data)
    assert len(found) == documents and corpus.split_antecedents == has_plurals
    assert any(e.members for own in found for e in own.entities) == has_plurals


def test_labels_are_put_on_their_text_and_on_no_other(tmp_path):
    turns = "It rains on the van.", "Wash it and Rex, then dry both."
    text = from_messages(chat(*turns), id="van")
    marked = from_messages(chat(("PM", turns[0]), ("B", turns[1])), id="van").with_entities(
        [
            Entity("0", ((3, 5), (7, 8))),
            Entity("1", ((9, 10),)),
            Entity("2", ((13, 14),), ("0", "1")),
            Entity("3", ((0, 1),), referring=False),
        ]
    )
    (tmp_path / "labels.jsonl").write_bytes(msgspec.json.encode(labels_of(marked, text)))
    corpus = ResolverCorpus(("text.jsonl",), labels="labels.jsonl")
    write_documents([replace(text, id="unlabelled"), text], tmp_path / "text.jsonl")
    assert read_corpus("own", corpus, tmp_path) == [marked]
    changed = from_messages(chat("It snows on the van.", turns[1]), id="van")
    write_documents([changed], tmp_path / "text.jsonl")
    with pytest.raises(FormatError, match=r"labels\.jsonl, line 1: .* words that were labelled"):
        read_corpus("own", corpus, tmp_path)


def test_relations_are_put_on_a_labelled_text(tmp_path):
    text = from_messages(chat("The van broke down.", "That is the engine."), id="van")
    van, that, engine = (0, 2), (5, 6), (7, 9)
    bridge, link = Bridge(engine, van), Deixis(that, ((0, 5),))
    marked = text.with_entities(
        [Entity(str(n), (span,)) for n, span in enumerate((van, that, engine))],
        bridges=[bridge],
        deixis=deixis_entities([link]),
    )
    write_documents([text], tmp_path / "text.jsonl")
    (tmp_path / "a.jsonl").write_bytes(msgspec.json.encode(labels_of(marked, text)))
    (tmp_path / "b.jsonl").write_bytes(msgspec.json.encode(relations_of(marked)))
    corpus = LayerCorpus(("text.jsonl",), labels="a.jsonl", relations="b.jsonl")
    (found,) = read_corpus("own", corpus, tmp_path)
    assert (found, found.bridges, [*deixis_links(found)]) == (marked, (bridge,), [link])


@pytest.mark.parametrize(("name", "documents"), [("ami", 52), ("persuasion", 121), ("chats", 54)])
def test_the_model_labelled_relations_join_mentions_of_their_documents(data, name, documents):
    found = read_corpus(name, load_recipe("large").corpora[f"linked-{name}"], data)
    assert len(found) == documents and any(own.bridges and own.deixis for own in found)
    for own in found:
        ends = [span for bridge in own.bridges for span in (bridge.anaphor, bridge.anchor)]
        ends += [link.anaphor for link in deixis_links(own)]
        assert set(ends) <= {span for entity in own.entities for span in entity.spans}


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_name_is_still_a_recipe(tmp_path, name):
    (tmp_path / "r.toml").write_text(f'extends = "{name}"')
    assert load_recipe(name) == load_recipe(str(tmp_path / "r.toml"))


@pytest.mark.parametrize("name", ["large", "base", "small"])
def test_a_file_that_extends_a_model_finds_the_corpora_that_it_was_written_for(name):
    assert load_recipe(f"released/{name}").corpora.items() <= load_recipe(name).corpora.items()


@pytest.mark.parametrize("teaches", ["coreference", "syntax", "roles", "layers", "rewriting"])
def test_a_corpus_may_still_have_the_options_of_every_task(tmp_path, teaches):
    layers = '["heads"]' if teaches == "layers" else "[]"
    (tmp_path / "r.toml").write_text(
        f'{EVERY_RELEASED_KEY}teaches = "{teaches}"\nlayers = {layers}'
    )
    corpus = load_recipe(str(tmp_path / "r.toml")).corpora["own"]
    assert (corpus.teaches, corpus.exclude) == (teaches, ("b",))


def test_included_stages_follow_a_recipes_own_and_are_replaced_with_them(tmp_path):
    (tmp_path / "a.toml").write_text('extends = "fine-tune"\ninclude = ["shared/layers"]\nseed = 5')
    (tmp_path / "b.toml").write_text('extends = "a.toml"\nstages = [{ name = "b", dev = ["dev"] }]')
    a, b = (load_recipe(str(tmp_path / f"{name}.toml")) for name in "ab")
    assert a.stages == load_recipe("fine-tune").stages + load_recipe("base-layers").stages
    assert a.seed == 5 and [stage.name for stage in b.stages] == ["b"]


@pytest.mark.parametrize(
    ("name", "setting"),
    [("no-singletons", "decoding"), ("no-speakers", "architecture"), ("mixed", "stages")],
)
def test_an_ablation_differs_in_one_setting(name, setting):
    reference, ablation = (
        msgspec.to_builtins(load_recipe(f"ablations/{n}")) for n in ("reference", name)
    )
    assert {key for key in reference if reference[key] != ablation[key]} == {"name", setting}


def test_a_recipe_extends_the_file_beside_it(tmp_path):
    (tmp_path / "a.toml").write_text('extends = "base"\n[architecture]\nwindow = 256')
    (tmp_path / "b.toml").write_text('extends = "a.toml"\n[corpora.ami]\npartial = true')
    base, recipe = load_recipe("base"), load_recipe(str(tmp_path / "b.toml"))
    assert recipe.architecture == msgspec.structs.replace(base.architecture, window=256)
    assert recipe.corpora["ami"] == msgspec.structs.replace(base.corpora["ami"], partial=True)
    assert recipe.stages == base.stages


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("epochs", "epoch", "unknown field `epoch`"),
        ("{ train = 1 }", "{ trian = 1 }", "unknown corpus, 'trian'"),
        ("[[stages]]", "[[stages]", "line"),
        ("[[stages]]", '[[stages]]\nstart_from = ["later"]', "no stage 'later' is before it"),
        ("\nstart_from", '\nextends = "r.toml"\nstart_from', "leads back"),
        ("\nstart_from", '\nextends = "bass"\nstart_from', "'bass' is neither"),
        ("[corpora.train]", '[corpora.train]\nlike = "dev"', "not above it"),
        ("[corpora.train]", '[corpora.train]\nteacher = "self"', "first stage"),
        ("[corpora.train]", '[corpora.train]\nlayers = ["heads"]', "unknown field `layers`"),
        ("[corpora.train]", '[corpora.train]\nteaches = "layers"', "needs `layers`"),
        ("[corpora.train]", '[corpora.train]\nteaches = "rewriting"', "not several"),
        ("[corpora.train]", '[corpora.train]\nteaches = "parsing"', "'parsing'"),
        ("[[stages]]", '[[stages]]\nname = "c"\ndev = ["dev"]\n[[stages]]', "must be the last"),
    ],
)
def test_a_bad_recipe_names_its_fault(tmp_path, old, new, message):
    (tmp_path / "r.toml").write_text((RECIPES / "fine-tune.toml").read_text().replace(old, new))
    with pytest.raises(ModelError, match=message):
        load_recipe(str(tmp_path / "r.toml"))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_gum_is_restated_by_arraus_rules(tmp_path, ending):
    lines = [s if s.startswith("#") else s.replace(" ", "\t") for s in GUM_STYLE.splitlines()]
    (tmp_path / "a.conllu").write_bytes(ending.join(lines).encode())
    (document,) = read_corpus("a", ResolverCorpus(("a.conllu",), arrau_style=True), tmp_path)
    texts = {e.id: [document.text(span) for span in e.spans] for e in document.entities}
    referring = [e for e in document.entities if e.referring]
    assert sorted(texts[e.id] for e in referring) == [["That"], ["They"], ["cats"], ["dogs"]]
    assert [[texts[m] for m in e.members] for e in referring if e.members] == [[["cats"], ["dogs"]]]
    others = [texts[e.id][0] for e in document.entities if not e.referring]
    assert others == ["There", "cats and dogs", "pets", "Nobody", "course"]
