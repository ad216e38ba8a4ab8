"""Runs a notebook's cells in order, in the namespace of the module that stands for the notebook.

A cell that fails is named on standard error, and the next one runs. ../hints/notebook.rs reads
those lines, and the pytest runner finds them in the module's `__failed_cells__`.
"""

import ast
import builtins
import codeop
import contextlib
import inspect
import json
import linecache
import opcode
import os
import re
import signal
import sys
import textwrap
import threading
import time
import traceback
from types import FrameType
from typing import Any, NoReturn

# The cells may use this share of a run's time. After that each gets a little, so that one endless
# loop leaves time for the other cells and for the tests.
SHARE_FOR_CELLS = 0.8
SHARE_FOR_A_LATE_CELL = 0.03
MAX_REASON = 200
MAX_PRINTED_BYTES = 4 << 20
TICK_SECONDS = 0.02
USES = "call getattr eq ne lt le gt ge bool len iter getitem contains float int str add sub"


class CellTimeout(BaseException):
    """This is no `Exception`, because a loop may catch those and go on."""


class Watchdog:
    """Stops a cell that runs or prints for ever. It counts processor time and sleep that was asked
    for, because a busy machine changes neither."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.slept, self.sleep = seconds, 0.0, time.sleep
        self.limits: tuple[float, int] | None = None

    def used(self) -> float:
        return time.process_time() + self.slept

    def start(self) -> None:
        soonest = self.used() + SHARE_FOR_A_LATE_CELL * self.seconds
        self.limits = (max(SHARE_FOR_CELLS * self.seconds, soonest), printed() + MAX_PRINTED_BYTES)
        setattr(time, "sleep", self.charged_sleep)  # noqa: B010
        # Only the main thread may do this. The timer repeats, since a bare `except` may catch it.
        with contextlib.suppress(ValueError):
            signal.signal(signal.SIGVTALRM, self.tick)
            signal.siginterrupt(signal.SIGVTALRM, False)
            signal.setitimer(signal.ITIMER_VIRTUAL, TICK_SECONDS, TICK_SECONDS)

    def stop(self) -> None:
        self.limits = None
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    def check(self) -> None:
        if self.limits and self.used() > self.limits[0]:
            raise CellTimeout("it took too long, so look for a loop that never ends")
        if self.limits and printed() > self.limits[1]:
            raise CellTimeout("it printed too much, so look for a loop that never ends")

    def tick(self, _: int, frame: FrameType | None) -> None:
        if frame and frame.f_code.co_filename != "<notebook>":
            self.check()

    def charged_sleep(self, seconds: float) -> None:
        if self.limits and threading.current_thread() is threading.main_thread():
            self.slept += seconds
            try:
                self.check()
            except CellTimeout:
                self.slept -= seconds
                raise
        self.sleep(seconds)


def printed() -> int:
    """Returns the size of the file in which pytest keeps the output. A pipe has none."""
    with contextlib.suppress(OSError):
        return os.fstat(1).st_size
    return 0


def execute(code: str, place: str, namespace: dict[str, Any], compiler: codeop.Compile) -> None:
    # IPython allows a cell to be indented as a whole.
    if code.lstrip("\n").startswith((" ", "\t")):
        code = textwrap.dedent(code)
    linecache.cache[place] = (len(code), None, code.splitlines(keepends=True), place)
    compiled = compiler(code, place, "exec")
    result = eval(compiled, namespace)
    if compiled.co_flags & inspect.CO_COROUTINE:
        import asyncio

        asyncio.run(result)


class Shell:
    """Stands for IPython's shell, and does nothing whatever it is asked."""

    def __getattr__(self, _: str) -> object:
        return lambda *_, **__: None


def stand_in(message: str) -> object:
    """Returns an object that fails whenever it is used."""

    def fail(*_: object, **__: object) -> NoReturn:
        __tracebackhide__ = True
        raise NameError(message)

    def look_up(_: object, name: str) -> NoReturn:
        # pytest inspects every name that a test file imports.
        raise AttributeError(message)

    methods = {f"__{use}__": fail for use in USES.split()}
    return type("Undefined", (), {**methods, "__getattr__": look_up})()


def explain_missing_names(namespace: dict[str, Any], failed: dict[str, str]) -> None:
    """Keeps `from notebook import a, b` from failing as a whole if only the cell of `b` has."""

    def missing(name: str) -> object:
        word = re.compile(rf"\b{re.escape(name)}\b")
        causes = [line for line, code in failed.items() if word.search(code)]
        if name.startswith("__") or not causes:
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        message = f"{name} is not defined, because {causes[0]}"
        caller = sys._getframe(1)
        if opcode.opname[caller.f_code.co_code[caller.f_lasti]] == "IMPORT_FROM":
            return stand_in(message)
        raise AttributeError(message)

    namespace.setdefault("__getattr__", missing)
    namespace["__failed_cells__"] = list(failed)


def report(place: str, error: BaseException) -> str:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename == "<notebook>":
        frames = frames.tb_next
    reason = traceback.format_exception_only(type(error), error)[-1].splitlines()[0]
    line = f"{place} failed: {reason.removeprefix('notebook.')[:MAX_REASON]}"
    with contextlib.suppress(Exception):
        traceback.print_exception(type(error), error, frames)
        print(line, file=sys.stderr)
    return line


def run(namespace: dict[str, Any], notebook_json: str) -> None:
    notebook = json.loads(notebook_json)
    name, seconds = notebook["name"], notebook["seconds"]
    if notebook["damage"]:
        raise SyntaxError(f"{name} is not a Jupyter notebook, or is damaged: {notebook['damage']}")
    os.environ.setdefault("MPLBACKEND", "Agg")
    vars(builtins).setdefault("display", lambda *values, **_: print(*values, sep="\n"))
    namespace["get_ipython"] = Shell
    # A pool's threads import the module to find its functions, and would wait for the import to end.
    if spec := namespace.get("__spec__"):
        spec._initializing = False
    # It keeps one cell's `from __future__` for the next. A cell may await outside a function.
    compiler = codeop.Compile()
    compiler.flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT

    watchdog = Watchdog(seconds)
    failed: dict[str, str] = {}
    for number, code in notebook["cells"]:
        place = f"{name}, cell {number}"
        try:
            try:
                watchdog.start()
                execute(code, place, namespace, compiler)
            finally:
                watchdog.stop()
        except BaseException as error:
            if not (isinstance(error, SystemExit) and not error.code):
                failed[report(place, error)] = code
    if failed:
        explain_missing_names(namespace, failed)
