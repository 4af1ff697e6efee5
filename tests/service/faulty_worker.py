"""A real worker on the salience model, except that certain words make it stall, raise or die."""

import os
import sys
import time
from pathlib import Path

from dialcoref.model.salience.engine import SalienceEngine
from dialcoref.service.cli.main import main

gate, begin = Path(sys.argv.pop(1)), SalienceEngine.begin


def faulty_begin(engine, document, *more):
    if "DIE" in document.words:
        os._exit(9)
    if "RAISE" in document.words:
        raise ValueError(" ".join(document.words))
    while "STALL" in document.words and not gate.exists():
        time.sleep(0.02)
    return begin(engine, document, *more)


SalienceEngine.begin = faulty_begin
main()
