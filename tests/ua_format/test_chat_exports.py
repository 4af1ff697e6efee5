import io
import json
import shutil
import zipfile

import pytest

from dialcoref import FormatError, read_documents
from dialcoref.ua_format.errors import TooLongError
from dialcoref.ua_format.reading import read_stream
from tests.ua_format.test_importers import read, turns


def said(user, ts, text, **more):
    return {"type": "message", "user": user, "ts": f"{ts}.0001", "text": text, **more}


def slack_export(folder):
    upload = "<@U2> uploaded a file: <https://a.example/x|x> and commented: Here it is."
    files = {
        "users.json": [
            {"id": "U1", "profile": {"real_name": "Ida Roy"}},
            {"id": "U2", "name": "max"},
        ],
        "channels.json": [{"name": "garden"}, {"name": "quiet"}, {"name": "shed"}],
        "garden/2024-03-02.json": [said("U2", 9, upload, subtype="file_share", username="<@U2>")],
        "garden/2024-03-01.json": [said("U1", 1, "<@U2>, I need the plan.")],
        "quiet/2024-03-01.json": [said("U1", 1, "<@U1> has joined", subtype="channel_join")],
        "shed/2024-03-01.json": [said("U3", 2, "Nails &amp; glue")],
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    return folder


def test_a_slack_export_is_a_document_a_channel(tmp_path):
    folder = slack_export(tmp_path / "team")
    for path in (folder, shutil.make_archive(tmp_path / "team", "zip", tmp_path, "team")):
        assert {document.id: turns(document) for document in read_documents(path)} == {
            "garden": [("Ida Roy", "max, I need the plan."), ("max", "Here it is.")],
            "shed": [("U3", "Nails & glue")],
        }


@pytest.mark.parametrize(
    ("name", "content", "kept_bytes", "message"),
    [
        ("word/document.xml", "<w/>", None, "no Slack export"),
        ("a/2024-03-01.json", "[", None, "'a/2024-03-01.json' is not valid JSON"),
        ("a/2024-03-01.json", "[3]", None, "not a whole Slack export"),
        ("a/2024-03-01.json", "[]", 40, "damaged"),
        pytest.param("a/2024-03-01.json", " " * 2**21, None, "packed too tightly", id="huge"),
    ],
)
def test_a_zip_that_cannot_be_read_says_why(name, content, kept_bytes, message):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    with pytest.raises(FormatError, match=message):
        list(read_stream(io.BytesIO(packed.getvalue()[:kept_bytes]), "a.zip"))


def test_messengers_letters_are_mended_and_its_notices_left_out():
    def message(time, text):
        return {"sender_name": "Zo\xc3\xab", "timestamp_ms": time, "content": text}

    messages = [message(3, "Liked a message"), message(2, "it\xe2\x80\x99s"), message(2, "Yes")]
    (document,) = read(json.dumps({"messages": messages}))
    assert turns(document) == [("Zoë", "Yes"), ("Zoë", "it’s")]


def test_a_telegram_account_is_a_document_a_chat():
    joined = {"type": "service", "date": "2024", "actor": "Al", "text": ""}
    spoken = {"type": "message", "date": "2024", "from": None, "from_id": "user7", "text": "Hi"}
    chats = [{"name": "Empty", "messages": []}, {"name": "Club", "messages": [joined, spoken]}]
    (document,) = read(json.dumps({"chats": {"list": chats}}))
    assert (document.id, turns(document)) == ("Club", [("user7", "Hi")])


@pytest.mark.parametrize("content", [b"<al> " + b"so " * 11, b"<al> so" + b"\n" * 50])
def test_an_imported_dialogue_past_the_limit_is_refused(content):
    with pytest.raises(TooLongError):
        list(read_stream(io.BytesIO(content), "a", max_words=10))


def test_a_name_is_one_speaker_however_it_is_encoded_but_has_a_limit():
    assert turns(read("<Zo\xeb> Hi\n<ZOE\u0308> Yo\n")[0]) == [("Zoë", "Hi"), ("Zoë", "Yo")]
    with pytest.raises(FormatError, match="too long for a speaker's name"):
        read(f"speaker,text\n{'a' * 2000},Hi\n")
