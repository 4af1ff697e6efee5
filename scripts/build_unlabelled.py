"""Writes DATA/unlabelled/ from clones of its sources in DATA. Usage: build_unlabelled.py DATA

docs/training.md lists the sources. One that is absent is passed over.
"""

import csv
import gzip
import json
import re
import sys
from itertools import groupby
from operator import itemgetter
from pathlib import Path

# They have the people and projects of CODI-CRAC's meetings.
HELD_OUT_SERIES = ("ES2004", "ES2014", "TS3003", "TS3004")
EPISODES = "C1E011 C1E024 C1E036 C1E048 C1E061 C1E073 C1E085 C1E097 C1E109 C2E006".split()
DEAL_ACTIONS = {"Submit-Deal", "Accept-Deal", "Reject-Deal", "Walk-Away"}


def load(path):
    text = path.read_text(encoding="utf-8")
    return (
        map(json.loads, text.strip().split("\n")) if path.suffix == ".jsonl" else json.loads(text)
    )


def messages(turns, key="name"):
    return [{key: speaker, "content": text.strip()} for speaker, text in turns if text.strip()]


def exchanges(pairs):
    turns = (turn for pair in pairs for turn in zip(("user", "assistant"), pair, strict=True))
    return messages(turns, "role")


def persuasion(source):
    files = list(source.parent.glob("CODI-CRAC2?-Corpus/Persuasion*"))
    if len({file.parent for file in files}) < 2:
        sys.exit("Clone both CODI-CRAC corpora first, so that their dialogues can be left out.")
    texts = (file.read_text(encoding="utf-8") for file in files)
    annotated = {id for text in texts for id in re.findall(r"newdoc id = .*?(\d{8}-\d{6})", text)}
    with (source / "data/FullData/full_dialog.csv").open(encoding="utf-8", newline="") as file:
        for id, rows in groupby(csv.DictReader(file), itemgetter("B2")):
            if id.partition("_")[0] not in annotated:
                yield f"persuasion/{id}", messages((row["B4"], row["Unit"]) for row in rows)


def ami(source):
    def spoken(text):
        return " ".join(re.sub(r"\{\w+\}", " ", text).split())

    for path in sorted(source.glob("data/Product/all/*.json")):
        if not path.stem.startswith(HELD_OUT_SERIES):
            turns = load(path)["meeting_transcripts"]
            yield f"ami/{path.stem}", messages((t["speaker"], spoken(t["content"])) for t in turns)


def casino(source):
    for dialogue in load(source / "data/split/casino_train.json"):
        turns = ((t["id"][-1], t["text"]) for t in dialogue["chat_logs"])
        yield (
            f"casino/{dialogue['dialogue_id']}",
            messages(t for t in turns if t[1] not in DEAL_ACTIONS),
        )


def crd3(source):
    for episode in EPISODES:
        turns = load(source / f"data/cleaned data/{episode}.json")["TURNS"]
        said = ((t["NAMES"][0].title(), " ".join(t["UTTERANCES"])) for t in turns)
        yield f"crd3/{episode}", messages(said)


def taskmaster(source):
    for number in ("00", "01"):
        for dialogue in load(source / f"TM-4-2024/data/data_{number}.json"):
            turns = ((turn["speaker"].lower(), turn["text"]) for turn in dialogue["utterances"])
            yield f"taskmaster/{dialogue['conversation_id']}", messages(turns)


def mtrag(source):
    for number, task in enumerate(load(source / "mtragun-human/generation_tasks/reference.jsonl")):
        said = task["input"] + task["targets"]
        turns = ((turn["speaker"].replace("agent", "assistant"), turn["text"]) for turn in said)
        yield f"mtrag-un-{number}", messages(turns, "role")


def mtbench101(source):
    for number, chat in enumerate(load(source / "data/subjective/mtbench101.jsonl")):
        yield f"mtbench101-{number}", exchanges(map(itemgetter("user", "bot"), chat["history"]))


def structflow(source):
    (path,) = (
        p for p in source.rglob("StructFlowBench.json") if "further_evaluation" not in p.parts
    )
    for number, chat in enumerate(load(path)):
        pairs = map(itemgetter("user prompt", "assistant answer"), chat["whole_conv"])
        yield f"structflow-StructFlowBench-{number}", exchanges(pairs)


SOURCES = {
    "persuasionforgood": persuasion,
    "QMSum": ami,
    "CaSiNo": casino,
    "CRD3": crd3,
    "Taskmaster": taskmaster,
    "mt-rag-benchmark": mtrag,
    "mt-bench-101": mtbench101,
    "StructFlowBench": structflow,
}

if __name__ == "__main__":
    data = Path(sys.argv[1])
    (data / "unlabelled").mkdir(exist_ok=True)
    for folder, read in SOURCES.items():
        if not (data / folder).is_dir():
            print(f"{folder} is absent")
            continue
        dialogues = [{"id": id, "messages": turns} for id, turns in read(data / folder) if turns]
        text = "".join(json.dumps(dialogue, ensure_ascii=False) + "\n" for dialogue in dialogues)
        (data / f"unlabelled/{read.__name__}.jsonl.gz").write_bytes(gzip.compress(text.encode()))
        print(f"{read.__name__}: {len(dialogues)} dialogues")
