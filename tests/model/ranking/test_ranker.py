import numpy as np

from dialcoref import from_messages
from dialcoref.model.loading import ModelChoice, load
from dialcoref.model.ranking.decoding import REFERRING
from tests.support import chat


def test_no_mention_crosses_a_turn(monkeypatch):
    """Not even if the network likes a span better the longer it is."""
    model = load(ModelChoice("small", "cpu"))
    run = model.backend.run

    def greedy(head, given):
        found = run(head, given)
        if head == "spans":
            found["logits"][:] = 0
            found["logits"][..., REFERRING] = 2 + np.arange(found["logits"].shape[1]) / 4
        return found

    monkeypatch.setattr(model.backend, "run", greedy)
    document = from_messages(chat("Take the blue", "mm", "folder now"))
    spans = {finding.span for finding in model.resolve(document).findings}
    assert {(0, 3), (3, 4), (4, 6)} <= spans
    assert all(document.places[a].message == document.places[b - 1].message for a, b in spans)


def test_a_plural_is_related_to_a_mention_of_each_member(resolver):
    document = from_messages(chat("Mary met John. They left."))
    *_, they = resolver._model.resolve(document).findings
    assert [(r.kind, document.text(r.mention), r.target) for r in they.relations] == [
        ("member-of", "Mary", they.span),
        ("member-of", "John", they.span),
    ]
