import pickle


def load(data: bytes) -> object:
    return pickle.loads(data)


def parse_price(text: str) -> float:
    return float(eval(text))
