"""`--quick` runs the tests that start no program, need no torch and read no corpus.

They are known by what they do, so a new test needs no mark.
"""

import re
import sys

import pytest

_SLOW_FIXTURES = {"browser", "data", "server"}
_NEEDS_TORCH = re.compile(r"^(import torch|from .*training\.tiny import)", re.MULTILINE)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help=__doc__.partition("\n")[0])


def _leave_at_a_program(event, _):
    # Only the tests' own calls count: a library may run a tool to learn about the machine.
    if event == "subprocess.Popen":
        caller = sys._getframe(1)
        while caller.f_globals["__name__"] == "subprocess":
            caller = caller.f_back
        if caller.f_globals["__name__"].startswith("tests."):
            pytest.skip("it starts a program")


def pytest_configure(config):
    if config.getoption("quick"):
        sys.addaudithook(_leave_at_a_program)


def pytest_ignore_collect(collection_path, config):
    if config.getoption("quick") and collection_path.match("test_*.py"):
        return bool(_NEEDS_TORCH.search(collection_path.read_text(encoding="utf-8"))) or None
    return None


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        items[:] = [item for item in items if _SLOW_FIXTURES.isdisjoint(item.fixturenames)]
