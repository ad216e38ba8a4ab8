"""Asks the student's program about three years, and prints Gradescope's results."""

import json
import subprocess


def ask(year: int, expected: str, points: int, visibility: str) -> dict[str, object]:
    ran = subprocess.run(["python3", "leap.py"], input=str(year), capture_output=True, text=True)
    return {
        "name": f"The year {year}",
        "score": points if ran.stdout.strip() == expected else 0,
        "max_score": points,
        "output": f"Expected {expected}, and got {ran.stdout}{ran.stderr}",
        "visibility": visibility,
    }


tests = [
    ask(2024, "True", 1, "visible"),
    ask(2023, "False", 1, "visible"),
    ask(1900, "False", 2, "after_due_date"),
]
print(json.dumps({"tests": tests}))
