import threading

import pytest

from dialcoref import from_messages
from dialcoref.model.engine.streaming import resolve_stream
from dialcoref.model.errors import ModelError
from dialcoref.model.loading import ModelChoice, load
from dialcoref.model.ranking.ranker import Ranker
from dialcoref.service.api.scheduler import Scheduler
from dialcoref.ua_format.reading import parse_document
from dialcoref.ua_format.writing import document_text
from tests.support import chat, small_talk

DOCUMENTS = [from_messages(chat(*small_talk(n, n)), id=str(n)) for n in (60, 0, 1, 2, 30, 3)]


@pytest.fixture(scope="module")
def plain():
    return load(ModelChoice("small", "cpu"))


@pytest.fixture
def batching_engine(monkeypatch):
    """It batches across documents, as on a GPU, and fails on document 2."""
    loaded, read = load(ModelChoice("small", "cpu")), Ranker._read
    loaded.backend.batch_subwords = 4000

    def faulty(self, reading, *more):
        if reading.document.id == "2":
            raise ModelError("unlucky")
        return read(self, reading, *more)

    monkeypatch.setattr(Ranker, "_read", faulty)
    return loaded.engine


def test_reading_ahead_changes_no_answer_and_reports_all_progress(plain):
    engine = load(ModelChoice("small", "cpu", threads=3, read_ahead=True)).engine
    texts, read = [document_text(document, "conll-ua") for document in DOCUMENTS], []
    documents = [parse_document(text, "conll-ua") for text in texts]
    answers = [answer for _, answer in resolve_stream(engine, documents, read.append)]
    assert answers == [plain.resolve(document).document for document in documents]
    assert sum(read) == pytest.approx(sum(map(len, texts)))
    assert len(read) > len(documents)


@pytest.mark.parametrize(("callers", "in_lanes"), [(1, False), (len(DOCUMENTS), True)])
def test_a_busy_server_gives_each_core_a_window_and_the_same_answers(plain, callers, in_lanes):
    loaded, threads = load(ModelChoice("small", "cpu", threads=2, many_callers=True)), set()
    encode = loaded.backend._encode

    def noted(*given):
        threads.add(threading.current_thread().name)
        return encode(*given)

    loaded.backend._encode, scheduler = noted, Scheduler(100_000)
    with scheduler._changed:
        tickets = [
            scheduler.submit(loaded.engine, loaded.engine.begin(d)) for d in DOCUMENTS[:callers]
        ]
    for ticket, document in zip(tickets, DOCUMENTS, strict=False):
        ticket.done.result(timeout=120)
        assert ticket.work.result().findings == plain.resolve(document).findings
    scheduler.close()
    assert any(name.startswith("encoder") for name in threads) == in_lanes


def test_in_a_stream_only_the_document_at_fault_fails(plain, batching_engine):
    for document, answer in resolve_stream(batching_engine, DOCUMENTS):
        if document.id == "2":
            assert isinstance(answer, ModelError)
        else:
            assert answer == plain.resolve(document).document


def test_in_the_servers_queue_only_the_request_at_fault_fails(batching_engine):
    scheduler = Scheduler(100_000)
    with scheduler._changed:  # All are queued before any is served.
        works = map(batching_engine.begin, DOCUMENTS)
        tickets = [scheduler.submit(batching_engine, work) for work in works]
    failed = [ticket.done.exception(timeout=120) is not None for ticket in tickets]
    scheduler.close()
    assert failed == [document.id == "2" for document in DOCUMENTS]
