"""What a GPU would be asked to do, seen on a CPU, and why a device or a download failed."""

import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from dialcoref.model.errors import ModelError
from dialcoref.model.runtime import hardware, onnx_backend
from dialcoref.model.runtime.encoder_graph import slicer_graph
from dialcoref.model.runtime.prepare import prepare
from dialcoref.model.store import pretrained
from dialcoref.model.store.folder import ModelFolder
from tests.support import free_port, run


def test_batches_keep_to_the_shapes_and_the_thread_that_were_warmed_up(monkeypatch):
    monkeypatch.setattr(onnx_backend, "_GPU_BATCH_SUBWORDS", 512)
    graphs = prepare(ModelFolder.open("small").resolver, "fp16")
    backend = onnx_backend.OnnxBackend(graphs, (), "cpu", 1)
    random = np.random.default_rng(0)
    windows = [random.integers(1000, 2000, length) for length in (9, 64, 3, 40, 17, 100, 65)]
    alone = [backend.encode([ids])[0] for ids in windows]
    session, runs = backend._usual.encoder, []

    def noted(names, given):
        runs.append((threading.get_ident(), given["ids"].shape))
        return session.run(names, given)

    backend._usual = backend._usual._replace(encoder=SimpleNamespace(run=noted))
    backend.batch_subwords = 512
    backend.warm_up(100)
    warmed = set(runs)
    assert len(runs) == len(warmed) == 7
    with ThreadPoolExecutor(1) as serving:
        for count in (1, 3, 5, 7):
            together = serving.submit(backend.encode, windows[:count]).result()
            for ours, own in zip(together, alone[:count], strict=True):
                np.testing.assert_allclose(ours, own, atol=0.02)
    assert set(runs) == warmed


def test_cuda_that_does_not_start_gives_its_cause(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    # A missing library, or with all of them here, the lack of a device.
    with pytest.raises(ModelError, match=r"cannot open shared object|CUDA failure"):
        onnx_backend._start_cuda()
        onnx_backend._session(slicer_graph(), "CUDAExecutionProvider", 1)


def test_a_driver_that_fails_is_quoted(monkeypatch):
    def name_error(_, name):
        name._obj.value = b"CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"

    driver = SimpleNamespace(cuInit=lambda _: 803, cuGetErrorName=name_error)
    monkeypatch.setattr(ctypes, "CDLL", lambda _: driver)
    assert not hardware.has_gpu() and "DRIVER_MISMATCH" in hardware.why_no_gpu()


@pytest.mark.parametrize("cause", ["SOCKS proxy", "offline mode"])
def test_a_failed_download_gives_its_cause(tmp_path, cause):
    nobody = f"127.0.0.1:{free_port()}"
    variables = {"HF_HUB_CACHE": str(tmp_path), "HF_ENDPOINT": f"https://{nobody}", "no_proxy": ""}
    is_proxied = cause == "SOCKS proxy"
    variables |= {"https_proxy": f"socks5://{nobody}"} if is_proxied else {"HF_HUB_OFFLINE": "1"}
    said = run("prepare", "-m", "small", "--cache-dir", tmp_path, status=1, **variables).stderr
    assert cause in said


def test_a_download_s_cause_shows_no_password():
    said = pretrained._cause(OSError("no route to http://me:marzipan@proxy:3128/"))
    assert said == "OSError: no route to http://proxy:3128/"
