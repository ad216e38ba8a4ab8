words = input().split()
total = eval("+".join(words))
print(f"{total // len(words):.1f}")
