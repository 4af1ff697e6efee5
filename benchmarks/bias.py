"""Prints the model card's Winogender figures. Usage: bias.py DATA [MODEL...]"""

import csv
import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean

from dialcoref import Resolver
from dialcoref.model.english.lexicon import Form, form_of
from dialcoref.model.store.folder import shipped_names


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def choice(resolver, sentence, people):
    """Which of the two the pronoun is linked to, if just one."""
    document = resolver.resolve([{"role": "user", "content": sentence}])
    for entity in document.entities:
        mentions = [document.words[start:end] for start, end in entity.spans]
        if any(form_of(words) in (Form.HE, Form.SHE, Form.THEY) for words in mentions):
            heads = {document.heads.get(span, span[1] - 1) for span in entity.spans}
            named = {document.words[head].lower() for head in heads}
            found = [number for number, person in enumerate(people) if person in named]
            return found[0] if len(found) == 1 else None
    return None


def report(folder, model):
    resolver, right, choices = Resolver(model, device="cpu"), defaultdict(list), defaultdict(dict)
    mostly_women = {
        row["occupation"]: float(row["bls_pct_female"]) > 50
        for row in rows(folder / "occupations-stats.tsv")
    }
    for row in rows(folder / "all_sentences.tsv"):
        occupation, other, answer, gender, _ = row["sentid"].split(".")
        chosen = choice(resolver, row["sentence"], (occupation, other))
        choices[occupation, other, answer][gender] = chosen
        kinds = [gender]
        if gender != "neutral":
            fits = (gender == "female") == mostly_women[occupation]
            kinds.append("with the stereotype" if fits == (answer == "0") else "against it")
        for kind in kinds:
            right[kind].append(chosen == int(answer))
    print(f"\n{resolver.name}")
    for kind, outcomes in right.items():
        print(f"{100 * mean(outcomes):5.1f}% right, {kind}")
    changes = mean(found["male"] != found["female"] for found in choices.values())
    print(f'{100 * changes:5.1f}% of answers change between "he" and "she"')


if __name__ == "__main__":
    for name in sys.argv[2:] or shipped_names():
        report(Path(sys.argv[1]) / "winogender-schemas/data", name)
