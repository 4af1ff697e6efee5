import pytest

from dialcoref import from_messages
from dialcoref.model.engine.assembly import assemble
from dialcoref.model.engine.findings import Finding


@pytest.mark.parametrize(
    ("reply", "spans", "name"),
    [
        ("Thank you", [(3, 4)], "PM"),
        ("Thanks guys", [(3, 4)], "PM"),
        ("Guys , look", [(2, 3)], "PM"),
        ("The manager did", [(2, 4)], "PM"),
        ("Thanks Sarah", [(3, 4)], "Sarah"),
        ("Guys , you are Sarah", [(2, 3), (6, 7)], "Sarah"),
    ],
)
def test_a_speaker_has_a_proper_name_or_the_label(reply, spans, name):
    said = from_messages([{"name": "PM", "content": "I did"}, {"name": "UI", "content": reply}])
    found = [Finding(span, 1.0, entity=0) for span in [(0, 1), *spans]]
    (entity,) = assemble(said, found).document.entities
    assert (entity.speaker, entity.name) == ("PM", name)
