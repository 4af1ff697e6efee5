import json

import pytest

from dialcoref import FormatError, Resolver
from dialcoref.model.training.rewriting import measure
from dialcoref.model.training.rewriting.pairs import LabelledChat, marked_turn, read_file
from tests.support import train

ORDER = [
    {"role": "user", "content": "Order 5512 is a kayak."},
    {"role": "assistant", "content": "Yes."},
]


def test_a_team_teaches_the_rewriter_its_own_pairs(tmp_path):
    """A house rule that no shipped model knows: a greeting gets the product."""
    things = "kayak tent stove helmet paddle lantern hammock compass".split()
    pairs = [
        {
            "messages": [
                {"role": "user", "content": f"I ordered a {thing}."},
                {"role": "user", "content": "Hello."},
            ],
            "rewrite": f"Hello about the {thing}.",
        }
        for thing in things
    ]
    for split, chosen in (("train", pairs[1:] * 40), ("dev", pairs[:1])):
        (tmp_path / split).mkdir()
        (tmp_path / split / "own.jsonl").write_text("\n".join(map(json.dumps, chosen)))
    (tmp_path / "r.toml").write_text('extends = "fine-tune-rewriter"\nstart_from = "small"')
    done = train(tmp_path / "r.toml", tmp_path, tmp_path / "model")
    assert "On dev: precision 100.0, recall 100.0" in done.stderr
    before, after = Resolver("small"), Resolver(tmp_path / "model", cache_dir=tmp_path)
    messages = pairs[0]["messages"]
    assert [r.rewrite(messages).text for r in (before, after)] == [
        "Hello.",
        "Hello about the kayak.",
    ]
    assert after.resolve(messages) == before.resolve(messages)
    assert after.resolve(messages).heads == before.resolve(messages).heads != {}

    with (tmp_path / "r.toml").open("a") as recipe:
        recipe.write("\n[rewriter]\nearlier_share = 1")
    train(tmp_path / "r.toml", tmp_path, tmp_path / "model")
    assert Resolver(tmp_path / "model", cache_dir=tmp_path).rewrite(messages).text == "Hello."


def test_pairs_under_dev_alone_fit_the_confidence_and_change_no_rewrite(tmp_path):
    """By these pairs the rewriter is always wrong, so it should grow less sure."""
    messages = [*ORDER, {"role": "user", "content": "Is it heavy?"}]
    (tmp_path / "dev").mkdir()
    pair = json.dumps({"messages": messages, "rewrite": "Is it heavy?"})
    (tmp_path / "dev/own.jsonl").write_text("\n".join([pair] * 10))
    (tmp_path / "r.toml").write_text(
        'extends = "fine-tune-rewriter"\nstart_from = "small"\n'
        '[[stages]]\nname = "calibrate"\ndev = ["dev"]'
    )
    train(tmp_path / "r.toml", tmp_path, tmp_path / "model")
    before, after = (Resolver(model).rewrite(messages) for model in ("small", tmp_path / "model"))
    assert after.text == before.text != "Is it heavy?"
    assert after.confidence < before.confidence - 0.1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"messages": []}', "line 2: .*rewrite"),
        ('{"messages": [], "rewrite": "x"}', "line 2: .*no spoken"),
        ("{", "line 2: not valid"),
    ],
)
def test_a_bad_pair_names_its_line(tmp_path, line, message):
    (tmp_path / "a.jsonl").write_text(
        json.dumps({"messages": ORDER, "rewrite": "Yes."}) + f"\n{line}\n"
    )
    with pytest.raises(FormatError, match=f"a.jsonl, {message}"):
        list(read_file(tmp_path / "a.jsonl", "pairs"))


def test_restored_terms_by_hand():
    lines = [("U", "Tell me of red kites and owls."), ("U", "Are [they>red kites in Wales] rare?")]
    (turn,) = measure.follow_ups([LabelledChat.of("a", [marked_turn(*line) for line in lines])])
    assert turn.wanted == {"red", "kite"}
    scores = measure.restored_terms([turn], ["Are kites, owls, bats and Wales rare?"])
    assert scores == {"precision": 50.0, "recall": 50.0, "f1": 50.0}
    assert [turn.is_right(text) for text in ("Are red kites rare?", "Are kites rare?")] == [
        True,
        False,
    ]


@pytest.mark.parametrize(("year", "f1"), [(2020, 62.7), (2021, 40.4)])
def test_the_measure_gives_the_organisers_rewriter_its_known_score(data, year, f1):
    (path,) = (data / f"treccastweb/{year}").glob("*.json")
    turns, theirs = (
        list(measure.follow_ups(read_file(path, layout))) for layout in ("cast", "cast-automatic")
    )
    assert measure.restored_terms(turns, [turn.reference for turn in theirs])["f1"] == f1
