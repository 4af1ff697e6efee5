"""Slack: one day's messages, or a whole export as a folder or a zip, with a dialogue a channel."""

from __future__ import annotations

import html
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from dialcoref.ua_format.errors import FormatError, UnknownFormatError, quoted
from dialcoref.ua_format.transcripts.json_items import (
    checked,
    expecting,
    first_in,
    importer,
    moment,
    pick,
)
from dialcoref.ua_format.transcripts.turns import Dialogue, Turn

NAME = "slack"
ZIP_SIGNATURE = b"PK\x03\x04"

_MARK = re.compile(r"<([@#!]?)([^<>|]*)(?:\|([^<>]*))?>")
_SPOKEN = (None, "bot_message", "thread_broadcast", "me_message", "file_share")
_UPLOAD = re.compile(r"\A(?:<@[^<>]*> )?(?:uploaded|shared) a file: <[^<>]*>(?: and commented: )?")
_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_LISTS = ("users.json", "channels.json")
# JSON shrinks to about a tenth. These keep a small upload from unpacking into gigabytes.
_MOST_UNPACKED_TIMES, _ALWAYS_UNPACKED_BYTES = 40, 2**20

_Files = Mapping[PurePosixPath, Callable[[], bytes]]


def _name(user: dict[str, Any]) -> Any:
    profile = user.get("profile") or user
    return profile.get("real_name") or user.get("real_name") or user.get("name")


def _turns(messages: list[Any], users: Mapping[str, Any]) -> list[Turn]:
    profiles = {m.get("user"): _name(m["user_profile"]) for m in messages if "user_profile" in m}

    def name_of(id: str | None) -> Any:
        return users.get(id or "") or profiles.get(id)

    def unmarked(mark: re.Match[str]) -> str:
        sign, target, shown = mark.groups()
        return str((sign == "@" and name_of(target)) or shown or target)

    def turn(message: dict[str, Any]) -> Turn:
        keys = ("username", "user", "bot_id") if "bot_id" in message else ("user", "username")
        text = html.unescape(_MARK.sub(unmarked, _UPLOAD.sub("", message.get("text") or "")))
        return Turn(
            name_of(message.get("user")) or pick(message, keys), text, moment(message["ts"])
        )

    spoken = (message for message in messages if message.get("subtype") in _SPOKEN)
    return list(map(turn, sorted(spoken, key=lambda message: float(message["ts"]))))


def _is_day(item: dict[str, Any]) -> bool:
    return (first_in(item, "messages") or item).keys() >= {"ts", "type"}


DAY = importer(
    "Slack export", _is_day, lambda items: [Dialogue(_turns(items[0].get("messages", items), {}))]
)


def _load(files: _Files, path: PurePosixPath) -> Any:
    try:
        return json.loads(files[path]())
    except (ValueError, RecursionError) as error:
        raise FormatError(f"{quoted(str(path), 120)} is not valid JSON: {error}") from None


def _channels(files: _Files) -> Iterator[Dialogue]:
    days: dict[PurePosixPath, list[PurePosixPath]] = {}
    for path in sorted(files):
        if _DAY.fullmatch(path.name):
            days.setdefault(path.parent, []).append(path)
    listed = (user for path in files if path.name == "users.json" for user in _load(files, path))
    users = {user["id"]: _name(user) for user in listed}
    for channel, paths in days.items():
        turns = _turns([message for path in paths for message in _load(files, path)], users)
        if any(turn.text for turn in turns):
            yield Dialogue(turns, channel.name)


def _export(files: _Files) -> Iterator[Dialogue]:
    with expecting("Slack export"):
        yield from checked(_channels(files))


def is_export(folder: Path) -> bool:
    has_lists = any((folder / name).is_file() for name in _LISTS)
    return has_lists and any(_DAY.fullmatch(path.name) for path in folder.glob("*/*.json"))


def read_folder(folder: Path) -> Iterable[Dialogue]:
    paths = [*folder.glob("users.json"), *folder.glob("*/*.json")]
    return _export({PurePosixPath(*p.relative_to(folder).parts): p.read_bytes for p in paths})


def read_zip(stream: IO[bytes]) -> Iterator[Dialogue]:
    def unpacked(name: str) -> bytes:
        with archive.open(name) as member:  # Its stated size bounds what is unpacked.
            return member.read(archive.getinfo(name).file_size)

    try:
        archive = ZipFile(stream)
        members = [member for member in archive.infolist() if member.filename.endswith(".json")]
        files = {PurePosixPath(m.filename): partial(unpacked, m.filename) for m in members}
        if not any(_DAY.fullmatch(path.name) for path in files):
            raise UnknownFormatError(
                "this is a zip file, and no Slack export. Unpack it, or save a document as text"
            )
        most = max(_ALWAYS_UNPACKED_BYTES, _MOST_UNPACKED_TIMES * stream.seek(0, 2))
        is_plain = all(member.compress_type in (ZIP_STORED, ZIP_DEFLATED) for member in members)
        if not is_plain or sum(member.file_size for member in members) > most:
            raise FormatError("the zip file is packed too tightly to be opened safely; unpack it")
        yield from _export(files)
    except FormatError:
        raise
    except (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise FormatError(f"the zip file is damaged or locked: {quoted(str(error), 80)}") from None
