"""Answers a program's guesses. The test's input, which only this sees, is the number."""

import sys
from pathlib import Path

ACCEPTED, WRONG = 42, 43

number = int(Path(sys.argv[1]).read_text())
for _ in range(7):
    guess = sys.stdin.readline().strip()
    if not guess.isdecimal():
        break
    if int(guess) == number:
        print("right", flush=True)
        sys.exit(ACCEPTED)
    print("higher" if int(guess) < number else "lower", flush=True)
Path(sys.argv[3], "teammessage.txt").write_text("The number was not found in seven guesses.")
sys.exit(WRONG)
