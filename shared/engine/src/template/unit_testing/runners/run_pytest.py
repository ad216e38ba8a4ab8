"""Runs pytest so that no file of the student's takes part in its start, and reports each case.

The arguments are pytest's. ../events.rs describes the file `plan` and the events. A step is
*settled* if the plan says to pass over it, because an earlier start has dealt with it.
"""

import gc
import importlib
import json
import os
import signal
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

# pytest's start makes many objects and little garbage, so looking for it only costs time.
gc.disable()

import pytest  # noqa: E402

EVENTS = os.fdopen(3, "wb")
# A test may replace `json.dumps` with a mock.
ENCODER = json.JSONEncoder()
MAX_DETAILS = 2000
MAX_CELLS_NAMED = 3
BROKEN_OFF = (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.INTERNAL_ERROR)
# pytest keeps what a case prints in a file, and that file counts against the memory limit.
MAX_CAPTURED_BYTES = 32 << 20

CASE_MS, STEP_MS, *SETTLED = Path(__file__).with_name("plan").read_text().splitlines()


def send(event: str, **fields: object) -> None:
    write(ENCODER.encode({"event": event, **fields}))


def start_clock(milliseconds: str) -> None:
    write(f"\x1e{milliseconds}")


def write(line: str) -> None:
    EVENTS.write(f"{line}\n".encode())
    EVENTS.flush()


def stop_a_flood(*_: object) -> None:
    try:
        captured = max(os.fstat(1).st_size, os.fstat(2).st_size)
    except OSError:
        return
    if captured > MAX_CAPTURED_BYTES:
        send("cause", cause="output")
        os._exit(1)


def details_of(report: pytest.TestReport | pytest.CollectReport) -> str:
    # A skip comes as its file, its line and its reason.
    text = report.longrepr[2] if isinstance(report.longrepr, tuple) else str(report.longrepr)
    text = text.encode(errors="replace").decode()
    half = MAX_DETAILS // 2
    text = text if len(text) <= MAX_DETAILS else f"{text[:half]}\n...\n{text[-half:]}"
    return "\n".join([text, *failed_cells()[:MAX_CELLS_NAMED]]) if report.failed else text


def failed_cells() -> list[str]:
    """Returns a line for each cell that failed in the notebooks that the tests have imported."""
    modules = [module for module in list(sys.modules.values()) if type(module) is type(sys)]
    return [line for module in modules for line in vars(module).get("__failed_cells__", [])]


def id_of(node_id: str) -> str:
    return ascii(node_id)


class Plugin:
    def __init__(self) -> None:
        self.settled = set(SETTLED)
        self.has_usable_settings = False
        self.result: dict[str, str] = {}
        self.is_in_case = False
        self.streams = [sys.stdout, sys.stderr]

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        # pytest would import these later, when a student's file in /app could stand in for them.
        for name in ("pdb", "unittest.mock", "faulthandler"):
            importlib.import_module(name)
        # The student's code gets a working collector, which passes over what exists by now.
        gc.freeze()
        gc.enable()
        sys.path.insert(0, "/app")
        # By now these are the streams in which pytest captures what cases print.
        self.streams = [sys.stdout, sys.stderr]
        send("ready")
        send("found", id="conftest", kind="file", name="conftest.py")
        if "conftest" in self.settled:
            send("done")
            os._exit(0)
        send("begin", id="conftest")
        outcome = yield
        if outcome.excinfo:
            self.has_usable_settings = True
            send("cause", cause="error")
        else:
            send("leave", id="conftest")

    def pytest_sessionstart(self) -> None:
        self.has_usable_settings = True

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        step = id_of(collector.nodeid)
        send("found", id=step, kind="file", name=collector.nodeid)
        if step in self.settled:
            collector.collect = list  # type: ignore[method-assign]
            yield
            return
        send("begin", id=step)
        start_clock(STEP_MS)
        outcome = yield
        if outcome.excinfo:
            return
        report = outcome.get_result()
        if report.passed:
            send("leave", id=step)
        else:
            send("end", id=step, status=report.outcome, details=details_of(report))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Generator[None, Any, None]:
        yield
        items[:] = [item for item in items if id_of(item.nodeid) not in self.settled]
        suites = [config.getini("junit_suite_name")]
        for item in items:
            # These are the names that pytest gives a case in its JUnit report.
            address, bracket, parameters = item.nodeid.partition("[")
            path, *names = address.split("::")
            *classes, name = path.removesuffix(".py").replace("/", "."), *names
            place = {"suites": suites, "class": ".".join(classes)}
            send("found", id=id_of(item.nodeid), name=name + bracket + parameters, **place)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.result = {"status": "passed"}
        self.is_in_case = True
        send("begin", id=id_of(nodeid))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        start_clock(CASE_MS)
        outcome = yield
        start_clock("0")
        if outcome.excinfo and issubclass(outcome.excinfo[0], MemoryError):
            send("cause", cause="memory")

    # Fixtures call the student's code too.
    pytest_runtest_setup = pytest_runtest_teardown = pytest_runtest_call

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Keeps the worst of a case's setup, its subtests, its call and its teardown."""
        is_subtest = hasattr(report, "context")
        if self.result["status"] != "failed" and (
            report.failed or (report.skipped and not is_subtest)
        ):
            self.result = {"status": report.outcome, "details": details_of(report)}

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        send("end", id=id_of(nodeid), **self.result)
        self.is_in_case = False
        # With a stream closed every later case would fail, so the runner exits and is started again
        # for those.
        if any(stream.closed for stream in self.streams):
            os._exit(0)


os.set_inheritable(EVENTS.fileno(), False)
# This timer counts only processor time.
signal.signal(signal.SIGPROF, stop_a_flood)
signal.setitimer(signal.ITIMER_PROF, 0.05, 0.05)
plugin = Plugin()
status = pytest.main(sys.argv[1:], plugins=[plugin])
sys.stdout.flush()
if not plugin.has_usable_settings:
    send("cause", cause="unusable")
elif not plugin.is_in_case and status not in BROKEN_OFF:
    send("done")
# A thread that the tested code left running must not keep the run going.
os._exit(0)
