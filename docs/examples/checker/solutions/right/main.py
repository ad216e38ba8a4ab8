number = int(input())
factor = next(it for it in range(2, number) if number % it == 0)
print(factor, number // factor)
