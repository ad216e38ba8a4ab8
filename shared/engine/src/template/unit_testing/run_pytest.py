"""Runs pytest so that no file of the student's takes part in its start.

The first argument is the time for one case in seconds, or 0. The rest are pytest's.
"""

import importlib
import signal
import sys
from collections.abc import Iterator

import pytest

CASE_SECONDS = float(sys.argv[1])


def time_out(*_: object) -> None:
    pytest.fail(f"Timeout: the case took more than {CASE_SECONDS:g} s.")


class Plugin:
    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self) -> None:
        # These are imported later, when a file in /app could stand in for them.
        for name in ("pdb", "unittest.mock", "faulthandler"):
            importlib.import_module(name)
        sys.path.insert(0, "/app")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Iterator[None]:
        # It repeats, because the tested code may catch the first one.
        signal.setitimer(signal.ITIMER_REAL, CASE_SECONDS, CASE_SECONDS)
        yield
        signal.setitimer(signal.ITIMER_REAL, 0)

    # Fixtures call the student's code too.
    pytest_runtest_setup = pytest_runtest_teardown = pytest_runtest_call


signal.signal(signal.SIGALRM, time_out)
sys.exit(pytest.main(sys.argv[2:], plugins=[Plugin()]))
