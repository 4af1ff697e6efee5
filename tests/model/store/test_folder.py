"""Each sample was trained by the release that wrote its format, and these were its answers."""

import shutil
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from dialcoref import ModelError, Resolver
from dialcoref.model.store import folder as store
from dialcoref.model.store.architecture import Decoding, GeneratorArchitecture
from dialcoref.model.store.folder import (
    SHIPPED,
    WEIGHTS,
    ModelFolder,
    settings_in_digest,
    shipped_names,
    write_manifest,
)
from dialcoref.model.store.manifest import GeneratorManifest
from dialcoref.model.training.parts import StoredModel, assemble
from scripts.ship import ship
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


@pytest.mark.parametrize("name", shipped_names())
def test_a_shipped_model_resolves_and_rewrites(name):
    messages = chat("Mira sold her bike.", "Was it red?")
    resolver = Resolver(name, device="cpu")
    assert resolver.name.startswith(f"{name}-")
    assert ((2, 4), (6, 7)) in [entity.spans for entity in resolver.resolve(messages).entities]
    assert "bike" in resolver.rewrite(messages).text


def test_no_weights_are_shipped_twice():
    files = [path.read_bytes() for path in SHIPPED.rglob("*.safetensors")]
    assert len(set(files)) == len(files)


@pytest.fixture
def shipped(tmp_path, monkeypatch):
    """`lender` has a generator, though not one that runs, and `borrower` is shipped without it."""
    trained = shutil.copytree(VERSION_1, tmp_path / "trained")
    manifest = ModelFolder.open(trained).manifest
    generator = GeneratorManifest(GeneratorArchitecture(manifest.architecture.encoder), 0.4)
    write_manifest(replace(manifest, generator=generator, min_confidence=0.25), trained)
    (trained / "generator").mkdir()
    shutil.copy(trained / WEIGHTS, trained / "generator")
    monkeypatch.setattr(store, "SHIPPED", tmp_path / "shipped")
    ship(ModelFolder.open(trained), tmp_path / "shipped/lender")
    ship(ModelFolder.open(VERSION_1), tmp_path / "shipped/borrower", "lender")
    return tmp_path / "shipped"


def test_a_shipped_model_can_use_the_generator_of_another(shipped):
    borrower, lender = map(ModelFolder.open, ("borrower", "lender"))
    assert not (shipped / "borrower/generator").exists()
    assert borrower.networks[1].files == [shipped / "lender/generator" / WEIGHTS]
    assert borrower.manifest.generator == lender.manifest.generator
    assert borrower.manifest.min_confidence == 0.25


def test_what_is_trained_from_it_has_a_generator_of_its_own(shipped, tmp_path):
    assemble(StoredModel("borrower"), tmp_path / "own")
    shutil.rmtree(shipped)
    own = ModelFolder.open(tmp_path / "own")
    assert own.generator.files == [tmp_path / "own/generator" / WEIGHTS]


@pytest.mark.parametrize("lender", ["nobody", "borrower", "../trained"])
def test_a_generator_comes_only_from_a_shipped_model_that_has_it(shipped, lender):
    with pytest.raises(ModelError, match="`generator_from` must name"):
        ship(ModelFolder.open(VERSION_1), shipped / "borrower", lender)
    assert ModelFolder.open("borrower").generator


def test_a_new_setting_counts_only_away_from_its_default():
    later = msgspec.defstruct("Later", [("novelty", int, 0)], bases=(Decoding,), frozen=True)
    assert settings_in_digest(later()) == settings_in_digest(Decoding())
    assert settings_in_digest(later(novelty=1)) != settings_in_digest(Decoding())
