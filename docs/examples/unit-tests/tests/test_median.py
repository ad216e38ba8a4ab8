from median import median


def test_odd() -> None:
    assert median([1, 2, 9]) == 2


def test_unsorted() -> None:
    assert median([9, 1, 2]) == 2


def test_even() -> None:
    assert median([1, 2, 4, 9]) == 3
