import re

import msgspec
import pytest

from dialcoref import ModelError, read_documents
from dialcoref.model.training.corpora.options import ResolverCorpus
from dialcoref.model.training.corpora.reading import read_corpus
from dialcoref.model.training.recipe import RECIPES, load_recipe
from dialcoref.model.training.rewriting.pairs import read_chats

SHIPPED = [
    path.relative_to(RECIPES).with_suffix("").as_posix()
    for path in sorted(RECIPES.rglob("*.toml"))
    if path.parent.name != "shared"
]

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
        return [[chat.history(len(chat.messages))] for chat in read_chats("", corpus, data)]
    choice = ResolverCorpus(corpus.files, corpus.documents, corpus.exclude, teacher="any")
    return [document.words for document in read_corpus("", choice, data)]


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
    for name in ("ami-dev", "cast-2020", "cast-2021", "own-dev", "own-test"):
        held_out += texts(dev[name], data)
    runs = list(filter(None, map(runs_of_words, held_out)))
    assert len(runs) > 200 and max(len(own & trained) / len(own) for own in runs) < 0.4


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
