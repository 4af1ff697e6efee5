"""The containers' own install and start commands, run as plain processes."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support import ROOT, Process, Redis, Server, chat, environment, program

NOBODY = 65534


def compose(*files):
    flags = [flag for file in ("docker-compose.yml", *files) for flag in ("-f", file)]
    command = [program("docker-compose"), *flags, "config", "--format", "json"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, check=True, env=environment())
    return json.loads(done.stdout)["services"]


def test_compose_keeps_redis_private_and_workers_scalable():
    services = compose()
    assert "ports" not in services["redis"] and "--appendonly" in services["redis"]["command"]
    assert "--appendfsync always" in " ".join(services["redis"]["command"])
    assert services["redis"]["volumes"][0]["type"] == "volume"
    assert not {"ports", "container_name"} & services["worker"].keys()
    assert services["api"]["ports"][0]["target"] == 8000


def test_one_more_file_switches_to_the_gpu():
    services = compose("deploy/compose.gpu.yml")
    for name in ("api", "worker"):
        assert services[name]["build"]["target"] == "cuda"
        (device,) = services[name]["deploy"]["resources"]["reservations"]["devices"]
        assert device["capabilities"] == ["gpu"]


def test_each_stage_declares_the_build_arguments_that_it_uses():
    arguments = compose()["api"]["build"]["args"]
    install = (ROOT / "deploy/install.sh").read_text()
    for stage in (ROOT / "deploy/Dockerfile").read_text().split("\nFROM ")[1:]:
        text = stage + install * ("RUN sh deploy/install.sh" in stage)
        used = arguments.keys() & set(re.findall(r"\$\{?([A-Z_]+)", text))
        assert used == set(re.findall(r"^ARG (\w+)", stage, re.MULTILINE)), stage


def test_a_windows_checkout_has_the_same_bytes(tmp_path):
    files = ["deploy/install.sh", "model/shipped/small/model.json"]
    for file in (".gitattributes", *files):
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / file, tmp_path / file)
    for command in ("init", "add .", "checkout-index --all --prefix=windows/"):
        git = ["git", "-c", "core.autocrlf=true", *command.split()]
        subprocess.run(git, cwd=tmp_path, check=True, capture_output=True)
    for file in files:
        assert (tmp_path / "windows" / file).read_bytes() == (ROOT / file).read_bytes()


@pytest.fixture(scope="module")
def image():
    """The Dockerfile's CPU build: only the files that it copies, and its own RUN line."""
    dockerfile = (ROOT / "deploy/Dockerfile").read_text()
    with tempfile.TemporaryDirectory() as name:
        root, source = Path(name), Path(name) / "src"
        root.chmod(0o755)
        copies = re.findall(
            r"^COPY (.*) \S+$", dockerfile.partition("AS build-cpu")[0], re.MULTILINE
        )
        for path in " ".join(copies).split():
            (source / path).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if (ROOT / path).is_dir() else shutil.copy)(ROOT / path, source / path)
        install = re.search(r"AS build-cpu\n(?:ARG .*\n)*RUN (.*)", dockerfile)[1].replace(
            "/opt", name
        )
        # A Python under root's home is closed to other users, so the system's is preferred.
        system_first = (
            f"/usr/bin{os.pathsep}"
            if os.geteuid() == 0
            else f"{Path(sys.executable).parent}{os.pathsep}"
        )
        variables = environment(PYTHONPATH="", PATH=system_first + os.environ["PATH"])
        subprocess.run(install, shell=True, cwd=source, check=True, env=variables)
        shutil.rmtree(source)
        without_arguments = re.sub(r"\$(PRECISION|NO_REWRITER)", "", dockerfile)
        settings = dict(re.findall(r"\b([A-Z_]+)=(\S*)", without_arguments))
        yield (
            root,
            {k: v.replace("/opt", name).replace("$PATH", "/usr/bin") for k, v in settings.items()},
        )


def test_the_image_serves_and_works_offline_as_a_user_who_can_write_nothing(image, tmp_path):
    root, variables = image
    assert not list(root.glob("dialcoref/venv/lib/*/site-packages/torch"))
    assert not list(root.glob("dialcoref/venv/lib/*/site-packages/onnxruntime/capi/*cuda*"))
    subprocess.run(["chmod", "-R", "a-w", root], check=True)
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    services, program_path = compose(), root / "dialcoref/venv/bin/dialcoref"
    with Redis(tmp_path) as redis:
        variables |= {
            "HOME": "/nonexistent",
            "DIALCOREF_HOST": "127.0.0.1",
            "DIALCOREF_REDIS_URL": redis.url,
        }
        options = {"env": variables, "cwd": "/", **user}
        api_command, worker_command = (
            [program_path, *services[s]["command"]] for s in ("api", "worker")
        )
        with (
            Server(tmp_path, command=api_command, **options) as api,
            Process(worker_command, tmp_path / "worker.log", **options),
        ):
            assert (
                api.post("rewrite", chat("The lamp broke.", "Fix it."))["text"] == "Fix the lamp."
            )
            assert "telemetry" not in api.log()
            assert "Salience" in api.http.get("/").text
            check = [sys.executable, ROOT / "deploy/healthcheck.py"]
            healthy = {"env": {"DIALCOREF_HTTP_PORT": str(api.port)}, "capture_output": True}
            assert subprocess.run(check, **healthy).returncode == 0
            annotate = ["annotate", ROOT / "examples/map.txt", "-o", tmp_path / "out.txt"]
            subprocess.run(
                [program_path, *annotate, "--server", api.url],
                check=True,
                env=variables,
                timeout=300,
            )
            assert "{it|3}" in (tmp_path / "out.txt").read_text()
        assert subprocess.run(check, **healthy).returncode == 1
