# The assignment asks for main.py.
import math

print(math.gcd(int(input()), int(input())))
