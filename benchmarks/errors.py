"""Prints the CoNLL F1 that mending each kind of error would gain on the AMI dev meeting.

A gain can be negative: a mended link may lead into an entity that is still wrong in other ways.
Usage: errors.py DATA [MODEL]
"""

import sys
from pathlib import Path

from dialcoref import Entity, Resolver, read_documents, score
from dialcoref.model.english.lexicon import Form, form_of
from dialcoref.ua_format.scoring.links import links

FILLERS = {"uh", "um", "mm", "hmm"}
NEAR_WORDS = 200


def is_disfluent(words):
    lowered = [word.lower() for word in words]
    repeats = any(a == b for a, b in zip(lowered, lowered[1:], strict=False))
    return repeats or any(w in FILLERS or (len(w) == 1 and w not in "ai,-") for w in lowered)


def link_kind(document, span, antecedent):
    form = form_of(document.words[span[0] : span[1]])
    if form != Form.NOMINAL:
        return {Form.I: "I", Form.WE: "we", Form.YOU: "you"}.get(form, "other pronouns")
    if not antecedent:
        return "nouns that start an entity"
    return f"{'near' if span[0] - antecedent[0] < NEAR_WORDS else 'distant'} nouns"


def from_links(document, antecedents):
    """A link to a mention that is absent is no link."""
    first, groups = {}, {}
    for span in sorted(antecedents, key=lambda span: (span[0], -span[1])):
        first[span] = first.get(antecedents[span], span)
        groups.setdefault(first[span], []).append(span)
    return document.with_entities(Entity(str(k), tuple(v)) for k, v in groups.items())


def nearest_in(chain, span, present):
    while (span := chain.get(span)) and span not in present:
        pass
    return span


def mended(key, response):
    """For each kind, the response's links with that kind put right."""
    gold, found, kinds = links(key), links(response), {}
    for span in gold.keys() & found.keys():
        right = nearest_in(gold, span, found)
        kinds.setdefault(f"links of {link_kind(key, span, right)}", dict(found))[span] = right
    for span in gold.keys() ^ found.keys():
        fluency = "disfluent" if is_disfluent(key.words[span[0] : span[1]]) else "fluent"
        own = kinds.setdefault(f"spans of {fluency} mentions", dict(found))
        if span in gold:
            own[span] = nearest_in(gold, span, found)
        else:
            del own[span]
    for own in kinds.values():
        for span, antecedent in own.items():
            if antecedent and antecedent not in own:
                own[span] = nearest_in(found, antecedent, own)
    return kinds


if __name__ == "__main__":
    path = Path(sys.argv[1]) / "CODI-CRAC22-Corpus/AMI_test.2022.CONLLUA"
    (key,) = (document for document in read_documents(path) if document.id.endswith("ES2014a"))
    response = Resolver(*sys.argv[2:3], device="cpu").resolve(key)

    def conll(antecedents):
        return score([key], [from_links(key, antecedents)], split_antecedents=False).conll

    before = conll(links(response))
    print(f"{before:.1f} without split antecedents")
    gains = {kind: conll(own) - before for kind, own in mended(key, response).items()}
    for kind, gain in sorted(gains.items(), key=lambda item: -item[1]):
        print(f"{gain:+5.1f} {kind}")
