"""Runs a notebook's cells in order, in the namespace of the module that stands for the notebook.

A cell that fails is named on standard error, and the next one runs. ../hints/notebook.rs reads
those lines, and the pytest runner finds them in the module's `__failed_cells__`.
"""

import ast
import builtins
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
from typing import Any, NoReturn

# The cells may use this share of a run's time. After that each gets a little, so that one endless
# loop leaves time for the other cells and for the tests.
SHARE_FOR_CELLS = 0.8
SHARE_FOR_A_LATE_CELL = 0.03
MAX_REASON = 200
SLEPT: list[float] = []
USES = "call getattr eq ne lt le gt ge bool len iter getitem contains float int str add sub"


class CellTimeout(BaseException):
    """This is no `Exception`, because a loop may catch those and go on."""


def stop_the_cell(*_: object) -> NoReturn:
    raise CellTimeout("it took too long, so look for a loop that never ends")


def limit_time(seconds: float) -> None:
    """Sets a timer on processor time, which a busy machine does not change. 0 stops it."""
    # Only the main thread may do this.
    with contextlib.suppress(ValueError):
        signal.signal(signal.SIGVTALRM, stop_the_cell)
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds)


def charge_sleep() -> None:
    """Takes each sleep off the timer, or a loop that mostly sleeps would never be stopped."""
    sleep = time.sleep

    def charged(seconds: float) -> None:
        left, _ = signal.getitimer(signal.ITIMER_VIRTUAL)
        if left and threading.current_thread() is threading.main_thread():
            if seconds >= left:
                stop_the_cell()
            limit_time(left - seconds)
            SLEPT.append(seconds)
        sleep(seconds)

    setattr(time, "sleep", charged)  # noqa: B010


def execute(code: str, place: str, namespace: dict[str, Any]) -> None:
    # IPython allows a cell to be indented as a whole, and to await outside a function.
    if code.lstrip("\n").startswith((" ", "\t")):
        code = textwrap.dedent(code)
    linecache.cache[place] = (len(code), None, code.splitlines(keepends=True), place)
    compiled = compile(code, place, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    result = eval(compiled, namespace)
    if compiled.co_flags & inspect.CO_COROUTINE:
        import asyncio

        asyncio.run(result)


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
    charge_sleep()

    failed: dict[str, str] = {}
    for number, code in notebook["cells"]:
        place = f"{name}, cell {number}"
        left = SHARE_FOR_CELLS * seconds - time.process_time() - sum(SLEPT)
        try:
            try:
                limit_time(max(left, SHARE_FOR_A_LATE_CELL * seconds))
                execute(code, place, namespace)
            finally:
                limit_time(0)
        except BaseException as error:
            if not (isinstance(error, SystemExit) and not error.code):
                failed[report(place, error)] = code
    if failed:
        explain_missing_names(namespace, failed)
