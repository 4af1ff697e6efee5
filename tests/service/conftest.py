from contextlib import ExitStack

import pytest

from tests.service.cluster import Cluster


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as stack:
        yield Cluster(tmp_path, stack)
