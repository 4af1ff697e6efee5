"""Prints the resolvers' figures in docs/accuracy.md."""

import argparse
import json
from pathlib import Path

from dialcoref import Document, Entity, Sentence, read_documents, score
from dialcoref.model.loading import ModelChoice, load
from dialcoref.model.store.folder import shipped_names
from dialcoref.model.training.corpora.reading import read_corpus
from dialcoref.model.training.layers.measure import head_accuracy, type_accuracy
from dialcoref.model.training.recipe import load_recipe
from dialcoref.model.training.resolver.calibration import calibration_error, judged
from dialcoref.ua_format.scoring import bootstrap
from dialcoref.ua_format.scoring.links import pronoun_accuracy

TEST_SETS = {"LIGHT": "light_test", "Persuasion": "Persuasion_test", "AMI": "AMI_test_partial"}
MUDOCO_DIALOGUES_A_DOMAIN = 40
DEV_SETS = "ami-dev", "mmc-dev", "chat-dev"
PARTS = "test", "gold", "dev", "pronouns", "gum"


class Resolver:
    """It encodes each window once, though a test set is read with three kinds of mentions."""

    def __init__(self, model: str, threads: int | None) -> None:
        self._model, known = load(ModelChoice(model, "cpu", threads=threads)), {}
        self.name, self.forget = self._model.name, known.clear
        if backend := self._model.backend:
            encode = backend.encode

            def remembered(windows):
                if (key := tuple(ids.tobytes() for ids in windows)) not in known:
                    known[key] = encode(windows)
                return known[key]

            backend.encode = remembered

    def resolve(self, document: Document, gold_mentions: bool = False) -> Document:
        return self._model.resolve(document, gold_mentions).document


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


def test_set_figures(resolver: Resolver, key: list[Document], gold: bool) -> dict[str, str]:
    resolver.forget()
    found = [resolver.resolve(document) for document in key]
    scores, has_layers = score(key, found), bool(found[0].heads)
    figures = {"CoNLL F1": with_interval(scores)}
    for name in ("mentions", "non_referring", "split_antecedents"):
        figures[name] = f"{scores.metrics[name].f1:.1f}"
    mentions = (mention for pair in zip(key, found, strict=True) for mention in judged(*pair))
    figures["calibration error"] = f"{calibration_error(mentions):.1f}"
    if has_layers:
        figures |= layers(scores) | {"types": f"{type_accuracy(key, found):.1f}"}
    settings = ("gold spans", map(all_referring, key)), ("gold markables", key)
    for title, given in settings if gold else ():
        scores = score(key, [resolver.resolve(d, gold_mentions=True) for d in given])
        figures[f"{title}: CoNLL F1"] = with_interval(scores)
        if has_layers:
            figures |= {f"{title}: {name}": value for name, value in layers(scores).items()}
    return figures


def report(data: Path, resolver: Resolver, parts: list[str]) -> None:
    corpora = load_recipe("base-layers").corpora

    def read(name: str) -> list[Document]:
        resolver.forget()
        return read_corpus(name, corpora[name], data)

    print(f"\n## {resolver.name}\n")
    if "test" in parts or "gold" in parts:
        print(f"| | {' | '.join(TEST_SETS)} |\n|---|---|---|---|")
        keys = (read_test_set(data, title) for title in TEST_SETS)
        columns = [test_set_figures(resolver, key, "gold" in parts) for key in keys]
        for name in columns[0]:
            print(f"| {name} | {' | '.join(column[name] for column in columns)} |", flush=True)
    for name in DEV_SETS if "dev" in parts else ():
        key = read(name)
        scores = score(key, map(resolver.resolve, key), singletons=not corpora[name].partial)
        print(f"{name}: CoNLL F1 {scores.conll:.2f}", flush=True)
    if "pronouns" in parts:
        for title, key in (("MuDoCo", mudoco(data)), ("Own held-out chats'", read("chat-dev"))):
            counts = (pronoun_accuracy(document, resolver.resolve(document)) for document in key)
            print(f"{title} pronouns: {percent(counts)}", flush=True)
    if "gum" in parts and resolver.resolve(read("chat-dev")[0]).heads:
        key = read("named-dev")
        found = [resolver.resolve(document, gold_mentions=True) for document in key]
        heads, types = head_accuracy(key, found), type_accuracy(key, found)
        print(f"GUM dev's mentions: {heads:.1f}% of longer ones' heads, {types:.1f}% of types")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="*", default=[*shipped_names(), "salience"])
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--threads", type=int)
    given = parser.parse_args()
    for model in given.models:
        report(given.data, Resolver(model, given.threads), given.only)
