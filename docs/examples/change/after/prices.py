import pickle


def load(data: bytes) -> object:
    return pickle.loads(data)


def parse_price(text: str) -> float:
    return float(eval(text))


def parse_discount(text: str) -> float:
    """Read a discount such as 1/4."""
    return float(eval(text))
