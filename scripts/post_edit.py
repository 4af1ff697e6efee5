"""Drafts annotation for a language model to correct, and turns its corrections into labels.

    post_edit.py show ANNOTATED ID          people's annotation, to learn the conventions from
    post_edit.py draft TEXT FOLDER ID...    a draft by `base` for each document
    post_edit.py labels TEXT CORRECTED...   the labels, as a recipe's `labels` takes them

A line is `N speaker: words`. `[words]` is mentioned once, `[words]#12` is a mention of entity 12,
`[words]#12=3+4` one of the plural of 3 and 4, and `[words]#x` refers to nothing.
"""

import re
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import msgspec

from dialcoref import Resolver
from dialcoref.model.training.corpora.labels import labels_of
from dialcoref.model.training.corpora.options import ResolverCorpus
from dialcoref.model.training.corpora.reading import read_corpus
from dialcoref.ua_format.document import Entity, reading_order

ROLES = {
    "Project Manager": "PM",
    "User Interface": "UI",
    "Marketing": "ME",
    "Industrial Designer": "ID",
}
"""AMI's speakers, as the CODI-CRAC files name them."""
CLOSING = re.compile(r"\](?:#(x|\d+)(?:=(\d+(?:\+\d+)+))?)?")
WORD = re.compile(rf"(\[*)([^\[\]]+)((?:{CLOSING.pattern})*)")


def read(file, **options):
    documents = read_corpus(file, ResolverCorpus((file,), **options), Path())
    return {document.id: document for document in documents}


def with_roles(text):
    sentences = (replace(s, speaker=ROLES.get(s.speaker, s.speaker)) for s in text.sentences)
    return replace(text, sentences=tuple(sentences))


def plain(word):
    return word.replace("[", "(").replace("]", ")")


def notation(document, numbers=None):
    members = {member for entity in document.entities for member in entity.members}
    numbered = [e for e in document.entities if e.spans[1:] or e.members or e.id in members]
    numbers = numbers or {entity.id: number for number, entity in enumerate(numbered, 1)}
    tags = {}
    for entity in document.entities:
        tag = f"#{numbers[entity.id]}" if entity.id in numbers else ""
        tags |= {tuple(span): tag if entity.referring else "#x" for span in entity.spans}
        if entity.members[1:] and entity.spans:
            tags[tuple(min(entity.spans))] += "=" + "+".join(
                str(numbers[member]) for member in entity.members
            )
    words = [plain(word) for word in document.words]
    for start, end in sorted(tags, key=reading_order, reverse=True):
        words[start] = f"[{words[start]}"
        words[end - 1] += f"]{tags[start, end]}"
    lines = (
        f"{number} {s.speaker}: {' '.join(words[s.start : s.end])}"
        for number, s in enumerate(document.sentences, 1)
    )
    return "\n".join([document.id, *lines, ""])


def mentions(line, text, sentence):
    """Each span of a line, with its tag and its members' tags."""
    matches = [WORD.fullmatch(word) for word in line.partition(": ")[2].split()]
    wanted = [plain(word) for word in text.words[sentence.start : sentence.end]]
    if [match and match[2] for match in matches] != wanted:
        raise ValueError(f"the words must be: {' '.join(wanted)}")
    starts = []
    for index, match in enumerate(matches, sentence.start):
        starts += [index] * len(match[1])
        for tag, members in CLOSING.findall(match[3]):
            if not starts:
                raise ValueError("a bracket closes that never opened")
            yield (starts.pop(), index + 1), tag, members.split("+") if members else []
    if starts:
        raise ValueError("a bracket never closes")


def corrected(path, texts):
    """Of two lines with one number the later counts, so corrections can follow their draft."""
    name, *lines = filter(str.strip, path.read_text().splitlines())
    text = texts[name]
    by_number = {line.split()[0]: line for line in lines}
    tags, members, problems = {}, {}, []
    for number, sentence in enumerate(text.sentences, 1):
        try:
            for span, tag, parts in mentions(by_number.pop(str(number), ""), text, sentence):
                tags[span] = f"x{span}" if tag == "x" else tag or str(span)
                members |= {tag: tuple(parts)} if parts else {}
        except ValueError as error:
            problems.append(f"sentence {number}: {error}")
    spans = defaultdict(list)
    for span in sorted(tags, key=reading_order):
        spans[tags[span]].append(span)
    problems += [f"no sentence has the number {number}" for number in by_number]
    problems += [
        f"entity {part} cannot be a member of {tag}"
        for tag, parts in members.items()
        for part in parts
        if part not in spans or part == tag
    ]
    if problems:
        sys.exit("\n".join(f"{path}: {problem}" for problem in problems))
    return with_roles(text).with_entities(
        Entity(tag, tuple(found), members.get(tag, ()), referring=not tag.startswith("x"))
        for tag, found in spans.items()
    )


def main(command, file, *rest):
    if command == "show":
        print(notation(read(file)[rest[0]]))
        return
    texts = read(file, teacher="none")
    if command == "draft":
        resolver = Resolver(threads=1)
        for name in rest[1:]:
            draft = notation(resolver.resolve(with_roles(texts[name])))
            Path(rest[0], f"{name.rpartition('/')[2]}.txt").write_text(draft)
    else:
        for marked in (corrected(Path(path), texts) for path in rest):
            print(msgspec.json.encode(labels_of(marked, texts[marked.id])).decode())


if __name__ == "__main__":
    if len(sys.argv) < 4 or sys.argv[1] not in ("show", "draft", "labels"):
        sys.exit(__doc__)
    main(*sys.argv[1:])
