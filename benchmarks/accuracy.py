"""Prints the resolvers' figures in docs/accuracy.md. Usage: accuracy.py DATA [MODEL...]"""

import json
import sys
from pathlib import Path

from dialcoref import Document, Entity, Resolver, Sentence, read_documents, score
from dialcoref.model.store.folder import shipped_names
from dialcoref.model.training.corpora.reading import read_corpus
from dialcoref.model.training.layers.measure import head_accuracy, type_accuracy
from dialcoref.model.training.recipe import load_recipe
from dialcoref.model.training.resolver.calibration import calibration_error, judged
from dialcoref.ua_format.scoring import bootstrap
from dialcoref.ua_format.scoring.links import pronoun_accuracy

TEST_SETS = {"LIGHT": "light_test", "Persuasion": "Persuasion_test", "AMI": "AMI_test_partial"}
MUDOCO_DIALOGUES_A_DOMAIN = 40


def read_test_set(data: Path, title: str) -> list[Document]:
    return list(read_documents(data / f"CODI-CRAC21-Corpus/{TEST_SETS[title]}.CONLLUA"))


def mudoco(data: Path) -> list[Document]:
    documents = []
    for path in sorted(data.glob("mudoco/jsonlines_output/*.eval.jsonlines")):
        for line in path.read_text().splitlines()[:MUDOCO_DIALOGUES_A_DOMAIN]:
            dialogue = json.loads(line)
            words: list[str] = []
            sentences = []
            for turn, (text, speakers) in enumerate(
                zip(dialogue["sentences"], dialogue["speakers"], strict=True)
            ):
                if text:
                    sentences.append(
                        Sentence(len(words), len(words) + len(text), turn, speakers[0])
                    )
                words += text
            entities = (
                Entity(str(number), tuple(sorted((start, last + 1) for start, last in spans)))
                for number, spans in enumerate(dialogue["clusters"])
            )
            documents.append(Document(dialogue["doc_key"], (*words,), (*sentences,), (*entities,)))
    return documents


def percent(counts) -> str:
    right, counted = map(sum, zip(*counts, strict=True))
    return f"{100 * right / counted:.1f}% ({right} of {counted})"


def layers(scores) -> dict[str, str]:
    low, high = bootstrap.interval(scores, metrics=["bridging_entity"])
    bridging = {f"bridging, {level}": f"{own.f1:.1f}" for level, own in scores.bridging.items()}
    bridging["bridging, entity"] += f" ({low:.1f}–{high:.1f})"
    return bridging | {"deixis": with_interval(scores.deixis)}


def with_interval(scores) -> str:
    low, high = bootstrap.interval(scores)
    return f"{scores.conll:.2f} ({low:.1f}–{high:.1f})"


def all_referring(document: Document) -> Document:
    """As the task gives gold mentions: the spans alone."""
    spans = (span for entity in document.entities for span in entity.spans)
    return document.with_entities(Entity(str(n), (span,)) for n, span in enumerate(spans))


def test_set_figures(resolver: Resolver, key: list[Document]) -> dict[str, str]:
    found = [resolver.resolve(document) for document in key]
    scores, has_layers = score(key, found), bool(found[0].heads)
    figures = {"CoNLL F1": with_interval(scores)}
    for name in ("mentions", "non_referring", "split_antecedents"):
        figures[name] = f"{scores.metrics[name].f1:.1f}"
    mentions = (mention for pair in zip(key, found, strict=True) for mention in judged(*pair))
    figures["calibration error"] = f"{calibration_error(mentions):.1f}"
    if has_layers:
        figures |= layers(scores) | {"types": f"{type_accuracy(key, found):.1f}"}
    for title, given in (("gold spans", map(all_referring, key)), ("gold markables", key)):
        scores = score(key, [resolver.resolve(d, gold_mentions=True) for d in given])
        figures[f"{title}: CoNLL F1"] = with_interval(scores)
        if has_layers:
            figures |= {f"{title}: {name}": value for name, value in layers(scores).items()}
    return figures


def report(data: Path, model: str) -> None:
    resolver, corpora = Resolver(model, device="cpu"), load_recipe("base-layers").corpora
    print(f"\n| {resolver.name} | {' | '.join(TEST_SETS)} |\n|---|---|---|---|")
    columns = [test_set_figures(resolver, read_test_set(data, title)) for title in TEST_SETS]
    for name in columns[0]:
        print(f"| {name} | {' | '.join(column[name] for column in columns)} |", flush=True)
    chats = read_corpus("chat-dev", corpora["chat-dev"], data)
    for title, key in (("MuDoCo", mudoco(data)), ("Own held-out chats'", chats)):
        counts = (pronoun_accuracy(document, resolver.resolve(document)) for document in key)
        print(f"{title} pronouns: {percent(counts)}", flush=True)
    if resolver.resolve(chats[0]).heads:
        key = read_corpus("named-dev", corpora["named-dev"], data)
        found = [resolver.resolve(document, gold_mentions=True) for document in key]
        heads, types = head_accuracy(key, found), type_accuracy(key, found)
        print(f"GUM dev's mentions: {heads:.1f}% of longer ones' heads, {types:.1f}% of types")


if __name__ == "__main__":
    for name in sys.argv[2:] or [*shipped_names(), "salience"]:
        report(Path(sys.argv[1]), name)
