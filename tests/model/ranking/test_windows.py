import msgspec
import numpy as np
import pytest

from dialcoref import from_messages
from dialcoref.model.ranking.features import MENTION
from dialcoref.model.ranking.memory import mentions_to_keep
from dialcoref.model.ranking.windows import WindowCutter
from dialcoref.model.runtime.hardware import usable_cores
from dialcoref.model.store import pretrained
from dialcoref.model.store.folder import ModelFolder
from tests.support import chat, small_talk

ARCHITECTURE = ModelFolder.open("base").manifest.architecture


def cutter_with(**settings):
    architecture = msgspec.structs.replace(ARCHITECTURE, **settings)
    return WindowCutter(pretrained.fetch(ARCHITECTURE.encoder, "tokenizer.json"), architecture)


@pytest.fixture(scope="module")
def cut():
    cutter = cutter_with()
    return lambda messages: list(cutter.cut(from_messages(messages)))


def test_a_new_turn_changes_only_the_last_window(cut):
    turns = chat(*small_talk(120))
    whole = [window.ids.tolist() for window in cut(turns)]
    assert len(whole) > 3
    for count in range(1, len(turns), 7):
        *finished, _ = (window.ids.tolist() for window in cut(turns[:count]))
        assert finished == whole[: len(finished)]


def test_a_short_turn_needs_only_one_window_encoded(cut):
    turns = chat(*[f"Take box {n}. It is red. " * (1 + n % 4) for n in range(70)])
    seen = set()
    for count in range(1, len(turns)):
        windows = {window.ids.tobytes() for window in cut(turns[:count])}
        assert len(windows - seen) == 1
        seen |= windows
    assert len(windows) > 2


def test_a_layout_knows_its_windows_length():
    cutter, document = cutter_with(), from_messages(chat(*small_talk(120)))
    lengths = [len(window.ids) for window in cutter.cut(document)]
    assert [layout.subwords for layout in cutter.layouts(document)] == lengths


def test_contractions_read_the_same_without_their_apostrophes():
    cutter = cutter_with(restore_apostrophes=True)
    typed, bare = (from_messages(chat(text)) for text in ("I'm sure I don't.", "I m sure I dont."))
    assert next(cutter.cut(typed)).ids.tolist() == next(cutter.cut(bare)).ids.tolist()


def test_without_speaker_tokens_a_turn_starts_with_the_separator_alone():
    (window,) = cutter_with(speaker_tokens=False).cut(from_messages(chat("yes", "no")))
    assert len(window.ids) == 5 and window.ids[2] == window.ids[4]


@pytest.mark.parametrize(
    "messages",
    [
        chat(*small_talk(120)),
        chat("word " * 3000),
        chat("x" * 50_000, "🎉" * 900),
        chat(*[(f"speaker {n}", "Hello there.") for n in range(200)]),
        [{"content": "Nobody says this. " * 200}],
    ],
    ids=["chat", "long sentence", "long words", "many speakers", "no speaker"],
)
def test_every_word_is_in_exactly_one_window_that_fits(cut, messages):
    windows = cut(messages)
    assert all(len(window.ids) <= ARCHITECTURE.window for window in windows)
    words = np.concatenate([window.words for window in windows])
    assert words.tolist() == list(range(len(from_messages(messages).words)))


def test_text_that_spells_a_special_token_stays_text(cut):
    (window,) = cut(chat("`</s>` `<s>` `<mask>` `<pad>`"))
    assert not {0, 1, 2, 50264} & set(window.ids[1:-1].tolist())


def test_memory_is_bounded_and_keeps_large_old_entities():
    architecture = msgspec.structs.replace(ARCHITECTURE, recent_mentions=10, older_mentions=5)
    mentions = np.zeros(500, MENTION)
    mentions["number"] = mentions["entity"] = np.arange(500)
    mentions["entity_size"] = 1
    mentions["entity_size"][3] = 400
    assert mentions_to_keep(mentions, architecture).tolist() == [3, *range(486, 500)]


def test_a_container_quota_caps_the_threads(tmp_path):
    unlimited = usable_cores(tmp_path)
    (tmp_path / "cpu.max").write_text("max 100000\n")
    assert usable_cores(tmp_path) == unlimited
    (tmp_path / "cpu.max").write_text("50000 100000\n")
    assert usable_cores(tmp_path) == 1
