def mean(numbers: list[int]) -> float:
    return sum(numbers) / len(numbers) if numbers else 0.0


print(f"{mean([int(word) for word in input().split()]):.1f}")
