"""Fills a database in memory, runs a script of SQL on it, and prints the last result set.

The request and the reply are JSON, as mod.rs defines them.
"""

import json
import math
import sqlite3
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def statements(script: str) -> Iterator[str]:
    pending = ""
    for line in script.splitlines(keepends=True):
        # A line such as `.mode column` is for SQLite's shell, and changes no result.
        if line.startswith(".") and sqlite3.complete_statement(f";{pending}"):
            continue
        *ended, rest = line.split(";")
        for part in ended:
            pending += f"{part};"
            if sqlite3.complete_statement(pending):
                yield pending
                pending = ""
        pending += rest
    yield pending


def plain(value: object) -> object:
    if isinstance(value, bytes):
        return f"X'{value.hex().upper()}'"
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def last_result(database: sqlite3.Connection, script: str) -> dict[str, Any] | None:
    result = None
    for statement in statements(script):
        cursor = database.execute(statement)
        if cursor.description:
            columns = [column[0] for column in cursor.description]
            result = {"columns": columns, "rows": [list(map(plain, row)) for row in cursor]}
    return result


def fill(database: sqlite3.Connection, request: dict[str, Any]) -> None:
    if request["database_file"]:
        path = Path(request["database_file"]).absolute()
        with path.open("rb") as file:
            is_a_database = file.read(16) == b"SQLite format 3\0"
        if is_a_database:
            sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True).backup(database)
        else:
            database.executescript(path.read_text(encoding="utf-8-sig"))
    last_result(database, request["database"])


def without_files(action: int, name: str | None, *_: object) -> int:
    """Refuses to attach a file, which could be the database of a hidden test."""
    is_a_file = action == sqlite3.SQLITE_ATTACH and name not in ("", ":memory:")
    return sqlite3.SQLITE_DENY if is_a_file else sqlite3.SQLITE_OK


def main() -> dict[str, Any]:
    request = json.load(sys.stdin)
    database = sqlite3.connect(":memory:", isolation_level=None)
    database.text_factory = lambda text: text.decode(errors="replace")
    try:
        fill(database, request)
    except (sqlite3.Error, OSError, ValueError) as error:
        return {"unusable": str(error)}
    database.set_authorizer(without_files)
    try:
        result = last_result(database, request["script"])
        return {"result": last_result(database, request["then"]) if request["then"] else result}
    except (sqlite3.Error, ValueError) as error:
        return {"error": str(error)}


json.dump(main(), sys.stdout)
