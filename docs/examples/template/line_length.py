#!/usr/bin/env python3
import json
import sys

given = json.load(sys.stdin)
most = given["parameters"]["most"]
lines = [
    (file["filename"], number, line)
    for file in given["files"]
    for number, line in enumerate((file["content"] or "").splitlines(), 1)
    if file["changed_lines"] is None or number in file["changed_lines"]
]
findings = [
    {"file": name, "line": number, "message": f"It is longer than {most}."}
    for name, number, line in lines
    if len(line) > most
]
score = 100 - 100 * len(findings) / max(len(lines), 1)
report = f"Lines longer than {most}: {len(findings)}."
json.dump({"score": score, "report": report, "findings": findings}, sys.stdout)
