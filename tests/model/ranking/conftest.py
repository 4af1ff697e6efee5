import pytest

from dialcoref import Resolver
from dialcoref.model.store.folder import shipped_names


@pytest.fixture(scope="module", params=shipped_names())
def each_resolver(request):
    name = request.param
    return request.getfixturevalue("resolver") if name == "base" else Resolver(name)
