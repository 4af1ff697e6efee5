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
from dialcoref.model import loading
from dialcoref.model.engine.protocol import finish
from dialcoref.model.loading import ModelChoice, load
from dialcoref.model.network.backend import TorchBackend
from dialcoref.model.network.encoder import Encoder
from dialcoref.model.network.network import Network
from dialcoref.model.ranking.ranker import Ranker
from dialcoref.model.ranking.windows import WindowCutter
from dialcoref.model.runtime import integrity, onnx_backend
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


def test_vectors_that_stay_on_the_device_give_the_same_answers(tmp_path):
    loaded = load(ModelChoice("small", "cpu", "fp16", cache_dir=tmp_path))
    loaded.backend.batch_subwords = 4096
    plain = loaded.resolve(DIALOGUE).findings
    loaded.backend.keep_vectors_on_device()
    assert not isinstance(loaded.backend.encode([np.arange(5)])[0], np.ndarray)
    assert loaded.resolve(DIALOGUE).findings == plain


@pytest.mark.parametrize("name", shipped_names())
def test_no_value_in_an_encoder_nears_the_largest_in_fp16(name):
    """A CPU runs the fp16 graph in fp32, so this is looked at in torch."""
    folder, peaks = ModelFolder.open(name), []
    cutter = WindowCutter(
        pretrained.fetch(folder.resolver.encoder, "tokenizer.json"), folder.manifest.architecture
    )
    odd = from_messages(chat("." * 40 + " ?! " * 20, "9 " * 30 + "🎉 中文 " * 5))
    windows = [torch.tensor(next(cutter.cut(document)).ids) for document in (DIALOGUE, odd)]

    def record(module, inputs, output):
        peaks.extend(
            v.abs().max().item()
            for v in (*inputs, output)
            if torch.is_tensor(v) and v.is_floating_point()
        )

    network = folder.resolver
    encoder = Encoder(pretrained.Checkpoint(network.encoder, network.tensors()), 99, 0).eval()
    for module in encoder.modules():
        module.register_forward_hook(record)
    with torch.no_grad():
        encoder(windows)
    assert 10 < max(peaks) < torch.finfo(torch.float16).max / 8


@pytest.mark.parametrize("file", ["encoder.data", "tokenizer.json", "links.onnx", "record.json"])
def test_a_damaged_prepared_model_is_made_again(tmp_path, file):
    network = ModelFolder.open("small").resolver
    path = prepare(network, "int8", tmp_path) / file
    whole = path.read_bytes()
    path.write_bytes(whole[:100] + bytes(50) + whole[150:])
    assert prepare(network, "int8", tmp_path) == path.parent and path.read_bytes() == whole


def test_a_device_that_gets_the_known_sentence_wrong_is_refused():
    graphs = prepare(ModelFolder.open("small").resolver, "int8")
    right = onnx_backend.known_answer(graphs)
    for wrong in (right[::-1], right * np.nan, right * 0):
        with pytest.raises(ModelError, match="known sentence"):
            integrity.check_answer(graphs, wrong, "cuda")


def test_int8_on_a_gpu_host_says_that_it_runs_on_the_cpu(monkeypatch, caplog):
    monkeypatch.setattr(loading, "has_gpu", lambda: True)
    assert load(ModelChoice("small", "cuda", "int8")).device == "cpu"
    assert "runs on the CPU" in caplog.text


def test_two_builds_of_onnx_runtime_are_named(monkeypatch):
    monkeypatch.setattr(onnx_backend, "version", lambda _: "1.0")
    with pytest.raises(ModelError, match="pip uninstall onnxruntime onnxruntime-gpu"):
        onnx_backend.OnnxBackend(None, (), "cuda", 1)


def test_a_gpu_host_without_cudas_libraries_gets_one_line():
    code = (
        "import dialcoref.model.loading as loading; loading.has_gpu = lambda: True;"
        "from dialcoref.service.cli.main import main; main()"
    )
    load(ModelChoice("small", "cpu", "fp16"))
    command = [sys.executable, "-c", code, "resolve", "--model", "small"]
    variables = environment(CUDA_VISIBLE_DEVICES="-1")
    done = subprocess.run(command, input=MAP, capture_output=True, text=True, env=variables)
    assert done.stdout.startswith("A: [I]")
    assert [line.split()[0] for line in done.stderr.splitlines()] == ["Read", "warning:", "Running"]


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
        (lambda manifest: manifest.update(format_version=4), "model format 4"),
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
