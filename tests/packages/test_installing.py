"""The project as a backend installs it, beside that backend's own `model` and `service`."""

import shutil
import subprocess
import sys
import sysconfig

import pytest

from tests.support import ROOT, environment

APP = """
import dialcoref, model, service.billing
assert (model.OWNER, service.billing.OWNER) == ("app", "app") and "site" in dialcoref.__file__
chat = [{"role": "user", "content": text} for text in ("Mira sold her bike.", "Was it red?")]
print(dialcoref.Resolver("small").rewrite(chat).text)
"""
RELEASED_CALLER = """
import dialcoref, model.weights, ua_format
from model import ModelError, Resolver
assert model.weights.OWNER == "app" and "site" in model.__file__
assert (Resolver, ModelError) == (dialcoref.Resolver, dialcoref.ModelError)
names = "Document Entity FormatError Sentence from_messages read_documents score write_documents"
assert all(getattr(ua_format, name) is getattr(dialcoref, name) for name in names.split())
document = ua_format.from_messages(messages=[{"content": "The van broke. Fix it."}], id="a")
print(len(Resolver(model="salience").resolve(document=document).entities[0].spans))
"""


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module", params=["wheel", "git"])
def site(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    source, kept = folder / "source", shutil.ignore_patterns("__pycache__")
    for name in ("packages", "ua_format", "model", "service"):
        shutil.copytree(ROOT / name, source / name, ignore=kept)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    if request.param == "wheel":  # By way of an sdist.
        call(sys.executable, "-m", "build", source, "--outdir", folder)
        (wanted,) = folder.glob("*.whl")
    else:
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
        for step in (["init"], ["add", "."], ["commit", "-m", "All"]):
            call(*git, *step, cwd=source)
        wanted = f"git+{source.as_uri()}"
    call(sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder / "site", wanted)
    return folder / "site"


@pytest.mark.parametrize(
    ("program", "own_files", "printed"),
    [
        (APP, ["model.py", "service/billing.py"], "Was Mira's bike red?"),
        (RELEASED_CALLER, ["model/weights.py"], "2"),
    ],
    ids=["with its own modules", "written for the first release"],
)
def test_a_program(site, tmp_path, program, own_files, printed):
    for name in own_files:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text('OWNER = "app"')
    # -S leaves out the editable install, and the dependencies come by their path.
    variables = environment(PYTHONPATH=f"{site}:{sysconfig.get_path('purelib')}")
    assert call(sys.executable, "-S", "-c", program, cwd=tmp_path, env=variables).strip() == printed
    assert (site / "dialcoref/py.typed").exists() and not (site / "service").exists()
