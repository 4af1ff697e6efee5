"""Each sample was trained by the release that wrote its format, and these were its answers."""

from pathlib import Path

import msgspec
import pytest

from dialcoref import Resolver
from dialcoref.model.store.architecture import Decoding
from dialcoref.model.store.folder import ModelFolder, settings_in_digest
from tests.support import chat

VERSION_1 = Path(__file__).with_name("version-1")


def test_a_version_1_folder_answers_as_it_did(tmp_path):
    resolver = Resolver(VERSION_1, device="cpu", precision="fp32", cache_dir=tmp_path)
    messages = chat(("Ana", "The van hit the fence."), ("Ben", "Is it still standing?"))
    van, fence = resolver.resolve(messages).entities
    assert (van.spans, fence.spans) == (((0, 2),), ((3, 5), (7, 8)))
    assert fence.confidences == pytest.approx((0.6255, 0.9944), abs=1e-3)
    rewrite = resolver.rewrite(messages)
    assert (rewrite.text, rewrite.edits[0].entity) == ("Is the fence still standing?", "e2dc0662")


def test_a_version_2_folder_keeps_its_editor_and_its_answers(tmp_path):
    folder = VERSION_1.with_name("version-2")
    resolver = Resolver(folder, device="cpu", precision="fp32", cache_dir=tmp_path)
    turns = "I bought a kettle.", "Can I return it?"
    rewrite = resolver.rewrite([{"role": "user", "content": text} for text in turns])
    assert (rewrite.text, rewrite.verdict, rewrite.kind) == (
        "Can I return kettle?",
        "rewritten",
        None,
    )
    assert rewrite.confidence == pytest.approx(0.571, abs=2e-3)
    assert (rewrite.edits[0].entity, rewrite.edits[0].sources[0].start) == ("ab625562", 11)


def test_a_resolver_keeps_the_digest_that_stored_jobs_name():
    assert ModelFolder.open(VERSION_1).digest == "7d190b472f1a72506ba5f1f8"


@pytest.mark.parametrize(
    ("model", "digest"),
    [("base", "3f27b47e77f8991c91b4a294"), ("small", "15723a2b6994fb193e373423")],
)
def test_a_changed_shipped_model_has_a_new_name_so_that_it_takes_over_stored_jobs(model, digest):
    folder = ModelFolder.open(model)
    assert (folder.digest == digest) == (folder.manifest.name == f"{model}-2")


def test_a_new_setting_counts_only_away_from_its_default():
    later = msgspec.defstruct("Later", [("novelty", int, 0)], bases=(Decoding,), frozen=True)
    assert settings_in_digest(later()) == settings_in_digest(Decoding())
    assert settings_in_digest(later(novelty=1)) != settings_in_digest(Decoding())
