"""Prints the tables of docs/accuracy.md. Usage: accuracy.py DATA [MODEL...]"""

import json
import sys
from pathlib import Path

from dialcoref import Document, Entity, Resolver, Sentence, read_documents, score
from dialcoref.model.store.folder import shipped_names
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


def report(data: Path, model: str) -> None:
    resolver = Resolver(model, device="cpu")
    print(
        f"\n{resolver.name}\n\n"
        "| Test set | CoNLL F1 | 95% interval | Mentions | Non-referring | Split |"
    )
    print("|---|---|---|---|---|---|")
    for title in TEST_SETS:
        key = read_test_set(data, title)
        scores = score(key, [resolver.resolve(document.with_entities(())) for document in key])
        low, high = bootstrap.interval(scores)
        others = [
            f"{scores.metrics[m].f1:.1f}"
            for m in ("mentions", "non_referring", "split_antecedents")
        ]
        print(
            f"| {title} | {scores.conll:.2f} | {low:.1f}–{high:.1f} | {' | '.join(others)} |",
            flush=True,
        )
    counts = [
        pronoun_accuracy(key, resolver.resolve(key.with_entities(()))) for key in mudoco(data)
    ]
    right, counted = map(sum, zip(*counts, strict=True))
    print(f"\nMuDoCo pronouns: {100 * right / counted:.1f}% of {counted}")


if __name__ == "__main__":
    for name in sys.argv[2:] or [*shipped_names(), "salience"]:
        report(Path(sys.argv[1]), name)
