"""Large bodies made of one repeated piece, and what a server and its worker spend on them."""

import json
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.support import chat, eventually

MIB = 2**20
LARGEST = 4 * MIB
# Few, so that what is measured is the cost that no limit on words sees.
_WORDS = "--max-words", 2500, "--max-job-document-words", 2500, "--max-queued-job-words", 5000
PIECES = [
    *("a", "A", "1", "é", "中", "🎉", "a\u0301", "\ufe0f", "a_", "1.", "a'", "A.", "Aa"),
    *(" ", "\t", "\n", "\r\n", "\xa0", "\u200b", "\x1b", " \n", "\n\na", "a ", "Ab ", "it ", ","),
    *(".", "!?", "-", "*", "_", "`", "~~", "|", "| ", ">", "> ", "- ", "#", "# a\n", "1. "),
    *("[", "](", "(", "((a)) ", "{", "{a|1} ", "<", "<br>", "<think>", "www.", '"', "\\", ":"),
    *(
        "A: a\n",
        "A" + " " * 400 + "\n",
        "A:\n",
        "a\tb\n",
        "a,b\n",
        "[00:01] ",
        "0",
        "{}\n",
        "A" * 900 + " ",
    ),
]
VALUES = ['""', '"a"', "{}", "[]", "0", '{"text":""}', '{"content":""}', "[[[[]]]]"]
AROUND = [("", ""), ("The ", " broke. " + "Fix it. " * 50)]


def _said(text):
    return [{"role": "user", "content": text}, {"role": "user", "content": "Fix it."}]


def _labelled(key):
    return lambda text: {"messages": [{"role": "user", key: text, "content": "It broke. " * 500}]}


def _spread(text):
    step = len(text) // 2000 + 1
    return {
        "messages": [
            {"name": "A", "content": text[n : n + step]} for n in range(0, len(text), step)
        ]
    }


DIALOGUES = {
    "message": lambda text: {"messages": _said(text), "explain": True, "offsets": "utf16"},
    "answer": lambda text: {"messages": [{"role": "assistant", "content": text}, *chat("Why?")]},
    "last message": lambda text: {"messages": _said(text)[::-1]},
    "many messages": _spread,
    "context": lambda text: {"messages": chat("Fix it."), "context": [text]},
    **{key: _labelled(key) for key in ("name", "role", "time")},
}
LISTS = {
    "messages": '{"messages":[%s]}',
    "history": '{"input":"Hi","chat_history":[%s]}',
    "parts": '{"messages":[{"role":"user","content":[%s]}]}',
    "parts of a part": '{"messages":[["user",[{"part_kind":"user-prompt","content":[%s]}]]]}',
    "unread field": '{"messages":[{"role":"user","content":"Hi","metadata":[%s]}]}',
}
FILES = {
    "file": lambda text: text,
    "transcript": lambda text: f"A: Hello.\nB: {text}\nA: Fix it.\n",
    "speaker": lambda text: f"A: Hello.\nB: Hi.\n{text}: {'It broke. ' * 500}\n",
    "table": lambda text: f"speaker,text\nA,Hello.\nB,{text}\n",
    "subtitles": lambda text: f"WEBVTT\n\n00:01.000 --> 00:02.000\n{text}\n",
    "columns": lambda text: f"# newdoc id = d\n1\t{text}\t_\t_\t_\t_\t_\t_\t_\t_\n\n",
    "JSON Lines": lambda text: json.dumps({"messages": _said(text)}, ensure_ascii=False),
    "id": lambda text: json.dumps({"id": text, "messages": _said("It broke. " * 500)}),
}
CHAT_ROUTES = ("/v1/resolve", "/v1/rewrite")
FILE_ROUTES = ("/v1/jobs", "/playground/view", "/playground/save")
ROUTES = (*CHAT_ROUTES, *FILE_ROUTES)


def places(route):
    return [*(DIALOGUES if route in CHAT_ROUTES else FILES), *LISTS]


class Case(NamedTuple):
    route: str
    place: str
    piece: str
    around: tuple[str, str] = AROUND[0]
    size: int = LARGEST

    def _with(self, repeats):
        if self.place in LISTS:
            given = LISTS[self.place] % ",".join([self.piece] * repeats)
        else:
            given = (DIALOGUES | FILES)[self.place]((self.piece * repeats).join(self.around))
        if self.route.startswith("/playground"):
            given = {"text": given, "format": "conll-ua", "annotations": [None], "compare": True}
        return (given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)).encode()

    def body(self):
        """As near to `size` as the piece allows."""
        few, more = len(self._with(4000)), len(self._with(8000))
        return self._with(max(1, 4000 + (self.size - 4096 - few) * 4000 // (more - few)))


class Cost(NamedTuple):
    status: int
    sent: int
    answered: int
    memory: int
    """Bytes by which the peak was above the start, in the process where that was most."""
    seconds: float
    """Of processor time, in all the processes."""

    def is_allowed(self):
        memory, seconds = allowed(self.sent)
        return self.status < 500 and self.memory < memory and self.seconds < seconds


def allowed(size):
    """The bytes and processor seconds that docs/operations.md states."""
    return 32 * MIB + 50 * size, 15 + 10 * size / MIB


def _peak(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


def cases(random, route, size=LARGEST):
    """Without end. A piece may be two of `PIECES`."""
    while True:
        place = random.choice(places(route))
        pieces = random.choices(PIECES, k=random.choice([1, 1, 2]))
        piece = random.choice(VALUES) if place in LISTS else "".join(pieces)
        yield Case(route, place, piece, random.choice(AROUND), size)


class Meter:
    def __init__(self, cluster, model):
        """Each process is capped, so memory that one request leaves to the next is counted too."""
        self._cluster = cluster
        limits = *_WORDS, "--max-upload-bytes", LARGEST, "--max-read-seconds", 600
        api = cluster.serve(*limits, model=model)
        started = [psutil.Process(each.process.pid) for each in (api, cluster.worker(model))]
        for route in ROUTES:
            case = Case(route, places(route)[route in FILE_ROUTES], "a ", AROUND[1], 0)
            assert self._send(route, case.body()).is_success
        self._processes = [*started, *started[0].children()]
        for process in self._processes:
            cap = process.memory_info().data + 2 * allowed(LARGEST)[0]
            process.rlimit(psutil.RLIMIT_DATA, (cap, cap))

    def _send(self, route, body):
        http = self._cluster.api.http
        if route != "/v1/jobs":
            return http.post(route, content=body)
        answer = http.post(route, files={"file": ("upload", body)}, data={"to": "conll-ua"})
        if answer.is_success:
            path = answer.headers["location"]
            eventually(lambda: http.get(path).json()["status"] in ("done", "failed"), 300)
            assert not http.get(path).json()["errors"]
            answer = http.get(f"{path}/result")
            http.delete(path)
        return answer

    def _seconds(self):
        return sum(sum(process.cpu_times()[:2]) for process in self._processes)

    def cost(self, case):
        body = case.body()
        for process in self._processes:
            Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # Forgets the peak.
        peaks, seconds = list(map(_peak, self._processes)), self._seconds()
        answer = self._send(case.route, body)
        memory = max(_peak(each) - was for each, was in zip(self._processes, peaks, strict=True))
        spent = self._seconds() - seconds
        return Cost(answer.status_code, len(body), len(answer.content), memory, spent)
