"""The shipped model: ONNX against torch, the prefix cache, and preparing."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from dialcoref import ModelError, Resolver, from_messages, read_documents, score
from dialcoref.model.engine.protocol import finish
from dialcoref.model.loading import ModelChoice, load
from dialcoref.model.network.backend import TorchBackend
from dialcoref.model.network.network import Network
from dialcoref.model.ranking.ranker import Ranker
from dialcoref.model.ranking.windows import WindowCutter
from dialcoref.model.runtime.prepare import prepare
from dialcoref.model.store import pretrained
from dialcoref.model.store.folder import WEIGHTS, ModelFolder, shipped_names
from tests.support import MAP, chat, environment, run, small_talk

DIALOGUE = from_messages(chat(*small_talk(44)))


def confidences(document):
    return [value for entity in document.entities for value in entity.confidences]


@pytest.fixture(scope="module", params=shipped_names())
def reference(request):
    folder = ModelFolder.open(request.param)
    architecture = folder.manifest.architecture
    network = Network(architecture)
    network.load_trained(load_file(folder.path / WEIGHTS))
    cutter = WindowCutter(pretrained.fetch(architecture.encoder, "tokenizer.json"), architecture)
    backend = TorchBackend(network)
    ranker = Ranker(backend, cutter, architecture, folder.manifest.decoding)
    return request.param, backend, cutter, ranker


def test_the_fp32_graphs_match_torch(reference, tmp_path):
    name, backend, cutter, ranker = reference
    loaded = load(ModelChoice(name, "cpu", "fp32", cache_dir=tmp_path))
    windows = [window.ids for window in cutter.cut(DIALOGUE)]
    assert len(windows) > 1
    for ours, theirs in zip(loaded.backend.encode(windows), backend.encode(windows), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-3)
    ours, theirs = (
        loaded.resolve(DIALOGUE).document,
        finish(ranker, ranker.begin(DIALOGUE)).document,
    )
    assert ours.entities == theirs.entities
    assert confidences(ours) == pytest.approx(confidences(theirs), abs=1e-3)


def test_the_fp16_graph_matches_torch_in_a_padded_batch(reference, tmp_path):
    name, backend, cutter, ranker = reference
    loaded = load(ModelChoice(name, "cpu", "fp16", cache_dir=tmp_path))
    documents = [from_messages(chat(*small_talk(turns))) for turns in (2, 9)]
    windows = [next(cutter.cut(document)).ids for document in documents]
    for ours, theirs in zip(loaded.backend.encode(windows), backend.encode(windows), strict=True):
        assert np.abs(ours - theirs).mean() < 0.01
    loaded.backend.batch_subwords = 4096
    works = [loaded.engine.begin(document) for document in documents]
    assert loaded.engine.advance(works) == 2
    for work, document in zip(works, documents, strict=True):
        assert work.result().document == finish(ranker, ranker.begin(document)).document


def test_our_encoder_matches_transformers():
    from transformers import AutoModel

    architecture = ModelFolder.open("base").manifest.architecture
    source = architecture.encoder
    theirs = AutoModel.from_pretrained(source.repository, revision=source.revision).eval()
    ids = torch.tensor([0, 38, 1051, 47, 5, 5456, 4, 2])
    with torch.no_grad():
        ours = Network(architecture).eval().encoder([ids[:3], ids])[1]
        torch.testing.assert_close(ours, theirs(ids[None])[0][0], atol=1e-4, rtol=0)


def test_the_cache_saves_work_and_changes_no_answer(resolver):
    cached, uncached = (load(ModelChoice(device="cpu", cache_mb=mb)) for mb in (16, 0))
    turns = chat(*small_talk(72))
    renamed = [turn | {"name": "Dana"} if turn["name"] == "B" else turn for turn in turns]
    edited = [turns[0] | {"content": "Did you read the letter from week 0?"}, *turns[1:]]
    reused = []
    for messages in (turns[:70], turns[:71], turns, renamed, edited):
        work = cached.engine.begin(from_messages(messages))
        reused.append(work.reused > 0)
        assert finish(cached.engine, work).findings == uncached.resolve(work.document).findings
    assert reused == [False, True, True, False, False]


def test_the_shipped_model_scores_on_a_meeting_that_it_never_trained_on(resolver, data):
    meetings = read_documents(data / "CODI-CRAC22-Corpus/AMI_test.2022.CONLLUA")
    key = [document for document in meetings if document.id.endswith("ES2014a")]
    assert score(key, map(resolver.resolve, key)).conll > 65


def test_serving_imports_no_torch(resolver):
    code = (
        "import sys, dialcoref.service.api.app, dialcoref.service.jobs.worker;"
        "dialcoref.Resolver().rewrite([{'content': 'The lamp broke.'}, {'content': 'Fix it.'}]);"
        "assert not {'torch', 'transformers'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True, env=environment())


def test_preparing_twice_at_once_gives_one_whole_folder(tmp_path):
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(
            prepare, [ModelFolder.open("base").resolver] * 2, ["int8"] * 2, [tmp_path] * 2
        )
    assert [path for path in tmp_path.iterdir() if path.is_dir()] == [first] == [second]
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "none")}
    assert (
        "the map"
        in run("resolve", "--cache-dir", tmp_path, "--device", "cpu", stdin=MAP, **offline).stdout
    )


def test_an_offline_first_run_says_what_to_do(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "none")}
    assert (
        "dialcoref prepare" in run("prepare", "--cache-dir", tmp_path, status=1, **offline).stderr
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(format_version=3), "model format 3"),
        (lambda manifest: manifest.pop("decoding"), "missing required field `decoding`"),
        (lambda m: m["architecture"]["encoder"]["sha256"].update({"config.json": "0"}), "SHA-256"),
    ],
)
def test_a_bad_model_folder_is_refused(tmp_path, change, message):
    folder = shutil.copytree(ModelFolder.open("base").path, tmp_path / "model")
    manifest = json.loads((folder / "model.json").read_text())
    change(manifest)
    (folder / "model.json").write_text(json.dumps(manifest))
    with pytest.raises(ModelError, match=message):
        Resolver(folder, cache_dir=tmp_path)


def test_cuda_fails_loudly_without_a_gpu():
    failed = run("resolve", "--device", "cuda", stdin=MAP, status=1, CUDA_VISIBLE_DEVICES="-1")
    assert "no NVIDIA GPU" in failed.stderr
