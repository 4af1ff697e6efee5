"""What the network is told about spans and pairs of mentions, beyond the encoder's vectors."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from dialcoref.model.english.lexicon import ARTICLES, FUNCTION_WORDS, Form, form_of, name_key, plain
from dialcoref.model.ranking.windows import NOBODY, Cast, Integers, Window
from dialcoref.ua_format.chats.marks import marked_words

_CONTENT_WORDS = 3
_NO_WORD = -1
_LONGEST_NAME = 5
_SHORT_LETTERS = 30

MENTION = np.dtype(
    [
        ("start", np.int32),
        ("end", np.int32),
        ("number", np.int32),  # among the document's mentions
        ("sentence", np.int32),
        ("turn", np.int32),
        ("speaker", np.int32),
        ("addressee", np.int32),
        ("form", np.int32),
        ("text", np.int32),  # this and the next three are hashes
        ("name", np.int32),
        ("last_word", np.int32),
        ("content", np.int32, _CONTENT_WORDS),
        ("entity", np.int32),
        ("entity_size", np.int32),  # mentions of the entity up to this one
        ("decoded", np.int32),  # in training, where `entity` is gold
    ]
)
Mentions = NDArray[Any]
"""An array of `MENTION`, in reading order."""

_FAR = 1024
_DISTANCE_BUCKET = np.digitize(
    np.arange(_FAR + 1), [1, 2, 3, 4, 5, 7, 10, 16, 25, 40, 64, 128, 256, 512]
).astype(np.int32)
_DISTANCES = int(_DISTANCE_BUCKET[-1]) + 1
_PERSONS = 4  # anything else, I, we, you

PAIR_FEATURE_SIZES = {
    "mention distance": _DISTANCES,
    "sentence distance": _DISTANCES,
    "turn distance": _DISTANCES,
    "same text, same last word, pronoun, nested": 16,
    "shared content words": 5,
    "forms by same speaker": len(Form) * len(Form) * 3,
    "persons by who addresses whom": _PERSONS * _PERSONS * 16,
    "whom the candidate names": _PERSONS * 4,
    "whom the mention names": _PERSONS * 3,
}
_FIRST_VALUE = np.cumsum([0, *PAIR_FEATURE_SIZES.values()])[:-1]


def _hash(text: str) -> int:
    return crc32(text.encode(errors="replace")) >> 1


def possible_spans(window: Window, max_words: int) -> NDArray[np.bool_]:
    """[words, max_words]: whether that many more words stay inside the first one's piece."""
    piece = np.concatenate([window.piece_of_word, np.full(max_words, -1)])
    last = np.arange(len(window.words))[:, None] + np.arange(max_words)
    return np.asarray(piece[last] == window.piece_of_word[:, None])


def spans_with_letters(words: Sequence[str], window: Window, max_words: int) -> NDArray[np.bool_]:
    """[words, max_words]: False for spans of punctuation and emoji alone."""
    lettered = [any(map(str.isalnum, words[word])) for word in window.words.tolist()]
    before = np.cumsum([0, *lettered, *[0] * max_words])
    first = np.arange(len(lettered))[:, None]
    return np.asarray(before[first + 1 + np.arange(max_words)] > before[first])


def spans_clear_of_marks(words: Sequence[str], window: Window, max_words: int) -> NDArray[np.bool_]:
    """[words, max_words]: False for spans that start or end on a transcription mark."""
    clear = np.ones(len(window.words) + max_words, dtype=np.bool_)
    clear[list(marked_words([words[word] for word in window.words.tolist()]))] = False
    first = np.arange(len(window.words))[:, None]
    return np.asarray(clear[first] & clear[first + np.arange(max_words)])


def name_spans(words: Sequence[str], window: Window, cast: Cast, max_words: int) -> Integers:
    """[words, max_words]: 1 where the span spells a speaker's name."""
    flags = np.zeros((len(window.words), max_words), dtype=np.int64)
    openings = {key.partition(" ")[0] for key in cast.by_key} | ARTICLES
    for row, start in enumerate(window.words.tolist() if cast.by_key else ()):
        if words[start].lower() in openings:
            for extra, last in enumerate(words[start : start + min(_LONGEST_NAME, max_words)]):
                if last.isalnum() and last.lower() not in ARTICLES:
                    flags[row, extra] = name_key(words[start : start + extra + 1]) in cast.by_key
    return flags


def _wording(span: Sequence[str]) -> tuple[Form, int, int, int, tuple[int, ...]]:
    lowered = [plain(word) for word in span]
    if len(lowered) > 1 and lowered[-1] in ("'s", "'"):
        lowered.pop()
    content = [word for word in lowered if word not in FUNCTION_WORDS and word[:1].isalnum()]
    hashes = [_hash(word.removesuffix("s")) for word in content[:_CONTENT_WORDS]]
    hashes += [_NO_WORD] * (_CONTENT_WORDS - len(hashes))
    texts = _hash(" ".join(lowered)), _hash(name_key(span)), _hash(lowered[-1])
    return form_of(span), *texts, tuple(hashes)


_short_wording = lru_cache(maxsize=1 << 12)(_wording)


def describe_mentions(
    words: Sequence[str], window: Window, first: Integers, last: Integers, first_number: int
) -> Mentions:
    """`first` and `last` index the window's words. The entity fields are left for the caller."""
    places = np.stack([window.piece_of_word[first], window.words[first], window.words[last] + 1])
    rows = []
    for number, (in_piece, start, end) in enumerate(places.T.tolist(), first_number):
        piece, span = window.pieces[in_piece], words[start:end]
        is_short = end - start < 3 and len(span[0]) + len(span[-1]) < _SHORT_LETTERS
        place = start, end, number, piece.sentence, piece.turn, piece.speaker, piece.addressee
        wording = _short_wording(tuple(span)) if is_short else _wording(span)
        rows.append((*place, *wording, 0, 0, 0))
    return np.array(rows, dtype=MENTION)


def _shared_content(mentions: Mentions, candidates: Mentions) -> NDArray[np.int8]:
    """0 none, 1 some, 2 all the mention's, 3 all the candidate's, 4 all of both."""
    theirs = np.where(candidates["content"] == _NO_WORD, _NO_WORD - 1, candidates["content"]).T
    theirs = np.ascontiguousarray(theirs)[:, None, :]
    shared = np.zeros((len(mentions), len(candidates)), dtype=np.int8)
    for word in mentions["content"].T:
        shared += (word[:, None].copy() == theirs).any(axis=0)
    all_mine = shared >= (mentions["content"] != _NO_WORD).sum(axis=1)[:, None]
    all_theirs = shared >= (candidates["content"] != _NO_WORD).sum(axis=1)
    return np.asarray((shared > 0) * (np.int8(1) + all_mine + np.int8(2) * all_theirs))


def pair_features(mentions: Mentions, candidates: Mentions, cast: Cast) -> NDArray[np.int32]:
    """[features, mentions, candidates]: rows of one embedding table."""
    named = {_hash(key): speaker for key, speaker in cast.by_key.items()}

    def columns(table: Mentions) -> dict[str, NDArray[np.int32]]:
        found = {name: table[name].copy() for name in MENTION.names or () if name != "content"}
        found["person"] = np.where(found["form"] < _PERSONS, found["form"], 0)
        found["named"] = np.array([named.get(n, NOBODY) for n in found["name"].tolist()], np.int32)
        return found

    mine = {name: column[:, None] for name, column in columns(mentions).items()}
    theirs = columns(candidates)

    def distance(name: str) -> NDArray[np.int32]:
        return np.take(_DISTANCE_BUCKET, mine[name] - theirs[name], mode="clip")

    def same(my_name: str, their_name: str) -> NDArray[np.uint8]:
        equal = (mine[my_name] == theirs[their_name]) & (mine[my_name] != NOBODY)
        return np.asarray(equal).view(np.uint8)

    both_speak = (mine["speaker"] != NOBODY) & (theirs["speaker"] != NOBODY)
    speakers = same("speaker", "speaker") + both_speak
    addressing = same("addressee", "speaker") + 2 * same("speaker", "addressee")
    addressing += 4 * same("speaker", "speaker") * same("addressee", "addressee")
    wording = same("text", "text") + 2 * same("last_word", "last_word")
    wording += np.uint8(4) * (mine["form"] != Form.NOMINAL)
    wording += np.uint8(8) * (theirs["end"] > mine["start"])
    candidate_names = np.maximum(same("speaker", "named"), 2 * same("named", "named"))
    features = [
        distance("number"),
        distance("sentence"),
        distance("turn"),
        wording,
        _shared_content(mentions, candidates),
        (mine["form"] * len(Form) + theirs["form"]) * 3 + speakers,
        (mine["person"] * _PERSONS + theirs["person"]) * 16 + addressing + 8 * (cast.size > 2),
        mine["person"] * 4 + (theirs["named"] != NOBODY) + candidate_names,
        theirs["person"] * 3 + (mine["named"] != NOBODY) + same("named", "speaker"),
    ]
    stacked = np.stack(features, dtype=np.int32)
    stacked += _FIRST_VALUE.astype(np.int32)[:, None, None]
    return stacked


def plain_pair_features(features: NDArray[np.int32]) -> NDArray[np.int32]:
    """The first few of `pair_features`, each counted from 0."""
    return np.asarray(features - _FIRST_VALUE[: len(features), None, None].astype(np.int32))
