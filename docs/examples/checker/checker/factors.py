import math
import sys
from pathlib import Path

number = int(Path(sys.argv[1]).read_text())
words = sys.stdin.buffer.read().split()
factors = [int(word) for word in words if word.isdigit() and len(word) < 20]

if len(words) == len(factors) == 2 and min(factors) > 1 and math.prod(factors) == number:
    sys.exit(42)
Path(sys.argv[3], "teammessage.txt").write_text(f"These are not two factors of {number}.")
sys.exit(43)
