"""The JSON of speech recognisers, and of corpora with an object for each utterance."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Any

from dialcoref.ua_format.chats.logs import LOG_KEYS
from dialcoref.ua_format.chats.marks import without_marks
from dialcoref.ua_format.corpora.base import one_line
from dialcoref.ua_format.transcripts import json_paths
from dialcoref.ua_format.transcripts.json_items import first_in, importer, objects, pick
from dialcoref.ua_format.transcripts.turns import (
    Dialogue,
    Timed,
    Turn,
    clock,
    in_time_order,
    joined_cues,
    oldest_first,
)

_SEGMENT_KEYS = """segments utterances audio_segments chunks transcription turns transcript
    dialogue dialog""".split()
_SPEAKER_KEYS = ("speaker", "speaker_label", "speaker_name", "speaker_id", "user", "role", "name")
_TEXT_KEYS = ("text", "transcript", "utterance", "content")
_ID_KEYS = ("conversation_id", "root", "dialogue_id", "dialog_id")


def _label(speaker: Any) -> str | None:
    if isinstance(speaker, dict):
        speaker = pick(speaker, ("name", "label", "id"))
    return None if speaker is None else str(speaker)


def _segments_key(item: dict[str, Any]) -> str | None:
    key = next((key for key in _SEGMENT_KEYS if isinstance(item.get(key), list)), None)
    return key if key and not first_in(item, key).keys().isdisjoint(_TEXT_KEYS) else None


def _segments(item: dict[str, Any]) -> list[dict[str, Any]]:
    for holder in (item, first_in(item, "results")):
        if key := _segments_key(holder):
            return objects(holder[key])
    return []


def _cue(segment: dict[str, Any]) -> Turn:
    start = pick(segment, ("start", "start_time", "time", "timestamp"))
    start = start[0] if isinstance(start, list) else start
    time = clock(start) if isinstance(start, float) else None if start is None else str(start)
    return Turn(_label(pick(segment, _SPEAKER_KEYS)), pick(segment, _TEXT_KEYS) or "", time)


def _recognised_speech(segments: list[dict[str, Any]], id: Any = None) -> Dialogue:
    first, cues = segments[0], list(map(_cue, segments))
    are_cues = "end" in first or "end_time" in first or "speaker" not in first
    return Dialogue(joined_cues(cues) if are_cues and cues[0].time else oldest_first(cues), id)


def _whisper(items: list[Any]) -> Iterator[Dialogue]:
    if not _segments(items[0]):
        yield _recognised_speech(items)
        return
    for item in items:
        segments = _segments(item)
        if "segments" in item:  # These count in seconds, whole or not.
            segments = [
                s | {"start": float(s["start"])} if isinstance(s.get("start"), int) else s
                for s in segments
            ]
        id = pick(item, ("id", *_ID_KEYS))
        yield _recognised_speech(segments, id) if segments else Dialogue([], id)


def _is_whisper(item: dict[str, Any]) -> bool:
    """Not if its speakers stand in a field that would be passed over."""
    is_cue = {"text", "start", "end"} <= item.keys()
    segments = [item] if is_cue else _segments(item) if item.keys().isdisjoint(LOG_KEYS) else []
    has_speakers = any(pick(segment, _SPEAKER_KEYS) is not None for segment in segments)
    return has_speakers or bool(segments and not json_paths.likely_speaker(segments))


def _utterances(items: list[Any]) -> Iterator[Dialogue]:
    by_id: dict[Any, list[Turn]] = {}
    for item in items:
        by_id.setdefault(pick(item, _ID_KEYS), []).append(_cue(item))
    return (Dialogue(oldest_first(turns), id) for id, turns in by_id.items())


def _is_utterance(item: dict[str, Any]) -> bool:
    has_thread = pick(item, _ID_KEYS) is not None or "user" in item
    return "text" in item and pick(item, _SPEAKER_KEYS) is not None and has_thread


def _qmsum(items: list[Any]) -> Iterator[Dialogue]:
    for item in items:
        turns = item["meeting_transcripts"]
        yield Dialogue([Turn(t["speaker"], one_line(without_marks(t["content"]))) for t in turns])


def _aws_words(
    items: Iterable[Any], segments: list[tuple[float, str]], channel: str | None
) -> list[Timed]:
    """Punctuation has no time. Older results give a word's speaker only through `segments`."""
    words: list[Timed] = []
    for item in items:
        text = item["alternatives"][0]["content"]
        if "start_time" in item:
            start = float(item["start_time"])
            at = bisect_right(segments, start, key=lambda segment: segment[0])
            speaker = item.get("speaker_label") or (
                segments[max(at - 1, 0)][1] if segments else None
            )
            words.append(Timed(start, float(item["end_time"]), channel or speaker, text))
        elif words:
            words[-1] = words[-1]._replace(text=words[-1].text + text)
    return words


def _aws(items: list[Any]) -> Iterator[Dialogue]:
    for item in items:
        results = item["results"]
        listed = first_in(results, "speaker_labels").get("segments") or ()
        segments = sorted((float(s["start_time"]), s["speaker_label"]) for s in listed)
        channels = first_in(results, "channel_labels").get("channels") or [results]
        words = [
            word
            for channel in channels
            for word in _aws_words(channel["items"], segments, channel.get("channel_label"))
        ]
        turns = list(in_time_order(words)) or list(
            map(_cue, _segments(item) or results["transcripts"])
        )
        yield Dialogue(turns)


def _channel_speaker(channel: Any, speaker: Any) -> str | None:
    labels = [f"channel {channel}"] * (channel is not None) + [str(speaker)] * (speaker is not None)
    return ", speaker ".join(labels) or None


def _deepgram(items: list[Any]) -> Iterator[Dialogue]:
    for results in (item["results"] for item in items):
        best = [channel["alternatives"][0] for channel in results["channels"]]
        said = [
            Timed(
                float(word["start"]),
                float(word["end"]),
                _channel_speaker(number if len(best) > 1 else None, word.get("speaker")),
                word.get("punctuated_word") or word["word"],
            )
            for number, channel in enumerate(best)
            for word in channel.get("words") or ()
        ]
        cues = results.get("utterances") or best
        yield Dialogue(list(in_time_order(said)) or joined_cues(map(_cue, cues)))


def _assemblyai(items: list[Any]) -> Iterator[Dialogue]:
    """It counts in milliseconds."""
    for item in items:
        said = [
            Timed(s["start"] / 1000, s["end"] / 1000, _label(s.get("speaker")), s["text"])
            for s in item.get("utterances") or item.get("words") or ()
        ]
        yield Dialogue(in_time_order(said) if said else [Turn(None, item["text"] or "")])


def _is_assemblyai(item: dict[str, Any]) -> bool:
    first = first_in(item, "utterances") or first_in(item, "words")
    has_fields = first.keys() >= {"text", "end"} and isinstance(first.get("start"), int)
    return (
        "audio_url" in item
        and "text" in item
        or (has_fields and ("confidence" in first or "status" in item))
    )


WHISPER = importer("list of segments", _is_whisper, _whisper)
CONVOKIT = importer("list of utterances", _is_utterance, _utterances)
QMSUM = importer("QMSum meeting", lambda item: "meeting_transcripts" in item, _qmsum)
AWS = importer(
    "AWS Transcribe result",
    lambda item: first_in(item, "results").keys() >= {"transcripts", "items"},
    _aws,
)
DEEPGRAM = importer(
    "Deepgram result",
    lambda item: "alternatives" in first_in(first_in(item, "results"), "channels"),
    _deepgram,
)
ASSEMBLYAI = importer("AssemblyAI result", _is_assemblyai, _assemblyai)
