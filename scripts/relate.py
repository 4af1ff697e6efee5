"""Shows entities to a language model, and turns the bridges and deixis that it lists into labels.

    relate.py show ANNOTATED ID               people's links, to learn the conventions from
    relate.py draft TEXT LABELS FOLDER        each document, without links
    relate.py labels TEXT LABELS ANSWERS...   the links, as a recipe's `relations` takes them

LABELS has the entities of TEXT, or is `-` if TEXT has its own. The notation is `post_edit.py`'s,
with all entities numbered by first mention. A file of answers has the document's id, and then lines
such as `12 > 3`, for a bridge from entity 12 to entity 3, and `14 @ 21`, if entity 14 stands for
sentence 21. `14 @ 19-21` is for several.
"""

import re
import sys
from bisect import bisect_right
from collections import defaultdict
from pathlib import Path

import msgspec
from post_edit import notation, read

from dialcoref.model.training.corpora.labels import relations_of
from dialcoref.ua_format.document import Bridge, reading_order
from dialcoref.ua_format.layers import Deixis, bridges_among, deixis_entities, deixis_links

LINK = re.compile(r"(\d+) *(?:> *(\d+)|@ *(\d+)(?:-(\d+))?)")


def first_mention(entity):
    return min(entity.spans, key=reading_order)


def in_order(document):
    referring = (entity for entity in document.entities if entity.referring and entity.spans)
    return sorted(referring, key=lambda entity: reading_order(first_mention(entity)))


def view(document, with_links):
    entities, starts = in_order(document), [sentence.start for sentence in document.sentences]
    numbers = {entity.id: number for number, entity in enumerate(entities, 1)}
    links = defaultdict(list)
    if with_links:
        owners = {span: numbers[entity.id] for entity in entities for span in entity.spans}
        for bridge, anchor in bridges_among(document, entities):
            links[bridge.anaphor].append(f"{owners[bridge.anaphor]} > {numbers[anchor.id]}")
        for anaphor, said, _ in deixis_links(document):
            if anaphor in owners:
                ends = {bisect_right(starts, word) for word in (min(said)[0], max(said)[1] - 1)}
                links[anaphor].append(f"{owners[anaphor]} @ {'-'.join(map(str, sorted(ends)))}")
    lines = notation(document, numbers).splitlines()
    for span in sorted(links):
        lines[bisect_right(starts, span[0])] += "".join(f"\n    {link}" for link in links[span])
    return "\n".join([*lines, ""])


def link_of(line, entities, sentences):
    if not (match := LINK.fullmatch(line.strip())):
        raise ValueError("a line is `12 > 3`, `14 @ 21` or `14 @ 19-21`")
    own, anchor, first, last = (number and int(number) for number in match.groups())
    if not 0 < own <= len(entities):
        raise ValueError(f"no entity has the number {own}")
    anaphor = first_mention(entities[own - 1])
    if anchor is not None:
        if not 0 < anchor < own:
            raise ValueError("an anchor is an earlier entity")
        before = (
            s for s in entities[anchor - 1].spans if reading_order(s) < reading_order(anaphor)
        )
        return Bridge(anaphor, max(before, key=reading_order))
    last = last or first
    if not 0 < first <= last <= len(sentences) or sentences[last - 1].start > anaphor[0]:
        raise ValueError("a statement is in the anaphor's sentence, or before it")
    return Deixis(anaphor, ((sentences[first - 1].start, sentences[last - 1].end),))


def related(path, documents):
    name, *lines = filter(str.strip, path.read_text().splitlines())
    document, links, problems = documents[name], [], []
    entities = in_order(document)
    for line in lines:
        try:
            links.append(link_of(line, entities, document.sentences))
        except ValueError as error:
            problems.append(f"{path}: {line}: {error}")
    if problems:
        sys.exit("\n".join(problems))
    return document.with_entities(
        document.entities,
        bridges=(link for link in links if isinstance(link, Bridge)),
        deixis=deixis_entities(link for link in links if isinstance(link, Deixis)),
    )


def main(command, file, second, *rest):
    if command == "show":
        print(view(read(file)[second], with_links=True))
        return
    documents = read(file, labels=None if second == "-" else second)
    if command == "draft":
        for name, document in documents.items():
            path = Path(rest[0], f"{name.rpartition('/')[2]}.txt")
            path.write_text(view(document, with_links=False))
    else:
        for path in rest:
            print(msgspec.json.encode(relations_of(related(Path(path), documents))).decode())


if __name__ == "__main__":
    if len(sys.argv) < 4 or sys.argv[1] not in ("show", "draft", "labels"):
        sys.exit(__doc__)
    main(*sys.argv[1:])
