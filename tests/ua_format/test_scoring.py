import csv
from dataclasses import replace
from functools import cache

import pytest

from dialcoref import FormatError, read_documents, score
from dialcoref.ua_format.reading import parse_document
from dialcoref.ua_format.scoring import bootstrap, links


def marked(text, id="d"):
    return replace(parse_document(f"# entities = inline\nA: {text}\n", "transcript"), id=id)


KEY = marked("{Ann|1} met {the twins|2} . {She|1} liked {them|2} and {they|2} liked {her|1} .")
WRONG = marked("{Ann|1} met {the twins|2} . {She|1} liked {them|1} and {they|2} liked {her|1} .")


def test_every_row_that_the_official_scorer_printed(data):
    @cache
    def scores(key, response, default):
        sides = read_documents(data / key), read_documents(data / response)
        return score(*sides, singletons=default, split_antecedents=default)

    with (data / "scorer-cases/expected.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert len(rows) > 200
    for row in rows:
        ours = scores(row["key"], row["response"], row["mode"] == "default").metrics[row["metric"]]
        expected = [float(row[name]) for name in ("recall", "precision", "f1")]
        assert [ours.recall, ours.precision, ours.f1] == pytest.approx(expected, abs=0.00501), row


def test_a_case_worked_by_hand():
    metrics = score([KEY], [WRONG]).metrics
    assert metrics["muc"].f1 == pytest.approx(75)  # 3 of 4 links on each side
    assert metrics["bcub"].recall == pytest.approx(100 * (3 + 5 / 3) / 6)
    assert metrics["ceafe"].f1 == pytest.approx(100 * (6 / 7 + 4 / 5) / 2)


def test_split_antecedents_get_partial_credit():
    key = marked("{A|1} {B|2} {C|3} {they|4=1+2}")
    found = score([key], [marked("{A|1} {B|2} {C|3} {they|4=1+3}")])
    assert found.metrics["split_antecedents"].f1 == pytest.approx(50)
    assert found.conll < 100 == score([key], [key]).conll


@pytest.mark.parametrize(
    ("key", "response", "message"),
    [
        ([KEY, replace(KEY, id="e")], [KEY], "response lacks the document 'e'"),
        ([KEY], [replace(KEY, id="e"), KEY], "key lacks the document 'e'"),
        ([KEY], [marked("Hi")], "13 words in the key and 1 in the response"),
    ],
)
def test_sides_that_do_not_line_up_are_an_error(key, response, message):
    with pytest.raises(FormatError, match=message):
        score(key, response)


def test_order_is_free_and_other_words_are_a_warning():
    other = replace(KEY, id="e")
    found = score([KEY, other], [other, replace(KEY, words=("Bo", *KEY.words[1:]))])
    assert found.conll == 100
    assert "'Ann' in the key, 'Bo' in the response" in found.warnings[0]


def test_link_analysis():
    assert links.pronoun_accuracy(KEY, KEY) == (4, 4)
    assert links.pronoun_accuracy(KEY, WRONG) == (1, 4)
    assert links.turned_links(KEY, WRONG, KEY) == (2, 0)
    assert links.pronoun_errors([(KEY, WRONG)]) == links.PronounErrors(1, 1, 1)


def test_a_paired_interval_excludes_zero_only_for_a_steady_gain():
    key = [replace(KEY, id=str(n)) for n in range(12)]

    def scores(wrong):
        return score(key, [replace(WRONG if n in wrong else KEY, id=str(n)) for n in range(12)])

    assert bootstrap.interval(scores([]), scores(range(9)))[0] > 0
    low, high = bootstrap.interval(scores([0, 1]), scores([2, 3]))
    assert low < 0 < high
