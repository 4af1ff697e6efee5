import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import ROOT, Server, unavailable

os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
pytest_plugins = ["tests.quick"]


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("DIALCOREF_DATA", ROOT.parent / "shared/data"))
    if not (folder / "CODI-CRAC21-Corpus").is_dir():
        unavailable("the corpora are absent; set DIALCOREF_DATA (see docs/development.md)")
    return folder


@pytest.fixture(scope="session")
def resolver():
    from dialcoref import Resolver

    return Resolver(device="cpu")


@pytest.fixture(scope="session")
def server(tmp_path_factory, resolver):
    with Server(tmp_path_factory.mktemp("server"), "--device", "cpu") as running:
        yield running
