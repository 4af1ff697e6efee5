import pytest

from dialcoref.model.rewriting.spelling import Speller
from dialcoref.model.store import pretrained
from dialcoref.model.store.folder import ModelFolder


@pytest.fixture(scope="session")
def speller():
    source = ModelFolder.open("small").generator.encoder
    return Speller(pretrained.fetch(source, pretrained.TOKENIZER))
