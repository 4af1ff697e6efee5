"""Feeds damaged files of every layout to the readers. Only a `FormatError` may come out.

Usage: fuzz.py [SECONDS [SEED]], from the top of the checkout.
"""

import io
import re
import sys
import time
import traceback
from collections import Counter
from random import Random

from dialcoref import FormatError, read_documents
from dialcoref.ua_format.reading import FORMATS, READABLE, read_stream
from dialcoref.ua_format.writing import STREAMED, document_text
from tests.support import ROOT
from tests.ua_format.test_importers import LAYOUTS, OTHER_EXPORTS

PIECES = [
    *"\"'\n\r\t,;:|<>[]{}()#*-=\\ 0é🎉\ufeff\x15",
    "null",
    "[]",
    "{}",
    "1e999",
    "-1",
    "true",
    "```",
    "\\ud800",
]
SLOW_SECONDS = 2


def damaged(text: str, others: list[str], random: Random) -> str:
    for _ in range(random.randint(1, 4)):
        token = random.choice([*re.finditer(r'"[^"\n]*"|\w+|\W', text)] or [re.match("", "")])
        at, end = token.span()
        other = random.choice(others)
        start = random.randrange(len(other))
        put = random.choice(
            [
                "",
                random.choice(PIECES),
                random.choice(PIECES) * 300,
                token[0] * 2,
                other[start : start + 60],
            ]
        )
        text = text[:at] + put + text[random.choice([at, end, end, end + 20]) :]
    return text


def main(seconds: float, seed: int) -> None:
    example = list(read_documents(ROOT / "service/playground/examples.txt"))[2]
    samples = [text for text, _ in LAYOUTS.values()] + OTHER_EXPORTS
    samples += [document_text(example, format) for format in FORMATS] * 3
    random, outcomes, faults = Random(seed), Counter[str](), {}
    while time.process_time() < seconds:
        text, started = damaged(random.choice(samples), samples, random), time.process_time()
        layout = random.choice(READABLE) if random.random() < 0.15 else None
        try:
            for document in read_stream(
                io.BytesIO(text.encode()), random.choice(["a", "a.csv"]), layout
            ):
                document_text(document.with_entities(document.entities), random.choice(STREAMED))
            outcomes["read"] += 1
        except FormatError:
            outcomes["refused"] += 1
        except Exception as error:
            outcomes["crashed"] += 1
            faults.setdefault(
                traceback.format_tb(error.__traceback__)[-1], (repr(error), layout, text[:600])
            )
        if time.process_time() - started > SLOW_SECONDS:
            faults["slow"] = layout, text[:600]
    print(dict(outcomes), *(f"{place}{fault}" for place, fault in faults.items()), sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main(*[*map(int, sys.argv[1:]), *(600, 1)[len(sys.argv) - 1 :]])
