"""Each method against a case worked out by hand, and then through training, ONNX and `Resolver`."""

from zlib import crc32

import msgspec
import numpy as np
import pytest
import torch

from dialcoref import Resolver, write_documents
from dialcoref.model.network.fusion.fusion import attend
from dialcoref.model.network.higher_order import LINKERS
from dialcoref.model.network.higher_order.cluster_merging import entity_scores
from dialcoref.model.network.higher_order.refining import membership
from dialcoref.model.network.ranking_heads import Linker, Pairs
from dialcoref.model.ranking.memory import first_of_entity, shortlist_bias
from dialcoref.model.store.architecture import Decoding, Merging
from dialcoref.model.store.folder import ModelFolder
from dialcoref.model.training.corpora.options import RoleCorpus, SyntaxCorpus
from dialcoref.model.training.corpora.reading import read_corpus
from dialcoref.model.training.corpora.trees import ROOT
from dialcoref.model.training.recipe import Recipe, Stage
from tests.model.training.tiny import (
    DIALOGUES,
    OWN,
    TINY,
    confidences,
    has_fallen,
    in_torch,
    losses,
    pipeline,
    tiny_recipe,
)

replace = msgspec.structs.replace

# One remembered mention, 0, and two new ones. Mention 1 links to 0 with probability 0.75;
# mention 2 links to 0 with 0.2 and to 1 with 0.2.
VECTORS = torch.tensor([[4.0, 0.0], [0.0, 4.0], [8.0, 8.0]])
CHOICES = torch.tensor([[0.25, 0.75, 0.0], [0.6, 0.2, 0.2]])
PAIRS = Pairs(VECTORS, None, torch.zeros(2, 3), torch.tensor([[0, 1]] * 2), torch.arange(3), None)

TREEBANK = """\
# newdoc id = one
1	Mary	Mary	PROPN	_	_	2	nsubj	_	_	_	ARG0
2	sold	sell	VERB	_	_	0	root	_	_	sell.01	V
3	the	the	DET	_	_	4	det	_	_	_	_
4	map	map	NOUN	_	_	2	obj	_	_	_	ARG1

1	It	it	PRON	_	_	2	nsubj:pass	_	_	_	ARG1
2	burned	burn	VERB	_	_	0	root	_	_	burn.01	V
"""


def near(tensor, expected):
    return torch.allclose(tensor, torch.tensor(expected, dtype=torch.float), atol=1e-3)


def linker(method):
    return LINKERS[method](replace(TINY, mention_width=2), 4)


def test_attended_antecedent_weighs_antecedents_and_the_mention_itself():
    summaries = linker("attended-antecedent").summaries(PAIRS, CHOICES)
    assert near(summaries, [[4, 0], [3, 1], [5.6, 5.6]])


def test_entity_equalization_weighs_soft_entities():
    # Membership: [1, 0, 0], [.75, .25, 0], and [.2 + .2 * .75, .2 * .25, .6].
    first = [(4 + 0.35 * 8) / 2.1, (0.75 * 4 + 0.35 * 8) / 2.1]
    second = [0.05 * 8 / 0.3, (0.25 * 4 + 0.05 * 8) / 0.3]
    expected = np.array([[1, 0, 0], [0.75, 0.25, 0], [0.35, 0.05, 0.6]]) @ [first, second, [8, 8]]
    assert near(linker("entity-equalization").summaries(PAIRS, CHOICES), expected)


def test_membership_follows_a_chain_as_long_as_a_window():
    links = torch.diag(torch.ones(699), -1)
    belongs = membership(1 - links.sum(dim=1), links, torch.arange(700))
    assert belongs[:, 0].eq(1).all() and belongs[:, 1:].eq(0).all()


def test_span_clustering_attends_within_the_decoded_entity():
    method = linker("span-clustering")  # Decoded: {0, 1} and {2}. Mention 0 weighs 3 to 1.
    method.weigh.weight.data = torch.tensor([[np.log(3) / 4, 0]], dtype=torch.float)
    assert near(method.summaries(PAIRS, CHOICES), [[3, 1], [3, 1], [8, 8]])


@pytest.mark.parametrize(
    ("order", "by_maximum", "expected"),
    [
        ([0, 1], False, [[0, 0], [3, 3]]),  # 1 joins 0, so 2 sees their entity: (2 + 4) / 2.
        ([0, 1], True, [[0, 0], [4, 4]]),
        ([1, 0], False, [[6, 0], [0, 0]]),  # 2 joins 0 first, so 1 sees (2 + 10) / 2.
        ([1, 0], True, [[10, 0], [0, 0]]),
    ],
)
def test_cluster_merging_scores_the_entities_built_so_far(order, by_maximum, expected):
    vectors, choices = torch.tensor([[2.0], [4], [10]]), torch.tensor([[0.0, 1, -99], [0, 5, 0]])
    the_entity_itself = torch.tensor([[0.0], [1], [0]]), torch.zeros(6, 1), torch.ones(1)
    given = vectors, torch.arange(3), PAIRS.shortlist, choices, torch.tensor(order)
    assert near(entity_scores(*given, *the_entity_itself, by_maximum), expected)


def test_remembered_mentions_share_their_entitys_first_index():
    assert first_of_entity(np.array([7, 3, 7, 3, 9]), 2).tolist() == [0, 1, 0, 1, 4, 5, 6]


def test_a_word_reads_the_roles_of_its_sentence_by_their_syntax():
    words = torch.tensor([[np.log(3) * 32**0.5], [0], [9]], dtype=torch.float)
    syntax, roles = torch.tensor([[1.0], [0], [9]]), torch.tensor([[4.0], [8], [100]])
    sentence = torch.tensor([0, 0, 1])
    assert near(attend(words, syntax, roles, sentence[:, None] == sentence), [[5], [6], [100]])


def test_a_treebank_gives_heads_and_roles_by_word(tmp_path):
    (tmp_path / "a.conllu").write_text(TREEBANK)
    (document,) = read_corpus("a", RoleCorpus(("a.conllu",)), tmp_path)
    assert [node.head for node in document.tree] == [1, ROOT, 3, 1, 5, ROOT]
    assert [n.roles for n in document.tree] == [{1: "ARG0"}, {}, {}, {1: "ARG1"}, {5: "ARG1"}, {}]


@pytest.fixture(scope="module")
def workshop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extensions")
    write_documents(DIALOGUES, folder / "own.conllua")
    (folder / "trees.conllu").write_text(TREEBANK)
    pipeline(tiny_recipe(), folder, "encoder").run()
    return folder


@pytest.mark.parametrize(
    "settings",
    [
        {"higher_order": "attended-antecedent"},
        {"higher_order": "entity-equalization"},
        {"higher_order": "span-clustering"},
        {"higher_order": "cluster-merging", "merging": Merging("sequential", "mean")},
        {"higher_order": "cluster-merging", "merging": Merging("easy-first", "max")},
        {"fusion": "syntax"},
        {"fusion": "attention"},
    ],
    ids=lambda settings: " ".join(map(str, settings.values())),
)
def test_a_method_learns_and_gives_the_same_answers_in_onnx(workshop, tmp_path, settings):
    corpora = {
        "own": OWN,
        "syntax": SyntaxCorpus(("trees.conllu",)),
        "roles": RoleCorpus(("trees.conllu",)),
    }
    stages = (Stage("links", {"own": 1}, 5, head_rate=3e-3, step_subwords=40, casual_share=0),)
    taught = {"syntax": ["syntax"], "attention": ["syntax", "roles"]}.get(
        settings.get("fusion"), []
    )
    stages = (
        *(Stage(n, {n: 1}, 20, (n,), head_rate=5e-3, step_subwords=1) for n in taught),
        *stages,
    )
    architecture, encoder = replace(TINY, **settings), str(workshop / "encoder")
    # With next to no threshold it has mentions, however the run ends.
    decoding = Decoding(mention_threshold=0.02)
    recipe = Recipe("x", corpora, stages, architecture, frozen_encoder=encoder, decoding=decoding)
    training = pipeline(recipe, workshop, tmp_path / "model")
    found = losses(training)
    assert [*found] == [*taught, "links"] and all(has_fallen(own, 0.7) for own in found.values())
    reports = ModelFolder.open(tmp_path / "model").manifest.provenance["stages"]
    assert [[*r["dev_trees"][r["name"]]] for r in reports[:-1]] == [["uas", "las"], ["role_f1"]][
        : len(taught)
    ]

    exported = Resolver(tmp_path / "model", device="cpu", precision="fp32", cache_dir=tmp_path)
    expected = confidences(in_torch(training, decoding))
    assert expected and confidences(map(exported.resolve, DIALOGUES)) == pytest.approx(
        expected, abs=0.01
    )


@pytest.mark.parametrize("method", LINKERS)
def test_a_method_changes_the_scores_unless_it_is_switched_off(method):
    def with_fixed_weights(head):
        for name, weight in head.named_parameters():
            weight.data = (
                torch.randn(weight.shape, generator=torch.manual_seed(crc32(name.encode()))) / 4
            )
        return head.eval()

    plain, refined = (with_fixed_weights(kind(TINY, 4)) for kind in (Linker, LINKERS[method]))
    example = plain.example(6)
    given = example._replace(
        hidden=np.random.default_rng(0).normal(size=example.hidden.shape).astype(np.float32),
        bias=shortlist_bias(3, 6, TINY),
    )

    def links(head, is_on):
        return head.named_outputs(*map(torch.tensor, given._replace(higher_order=np.array(is_on))))[
            "link_logits"
        ]

    assert torch.allclose(links(refined, False), links(plain, True), atol=1e-4)
    assert (links(refined, True) - links(plain, True)).abs().max() > 0.1
