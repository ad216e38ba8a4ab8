import numpy as np
from weather import fahrenheit, mean, warm_days

WEEK = np.array([10.0, 20.0, 30.0])


def test_mean() -> None:
    assert mean(WEEK) == 20


def test_fahrenheit() -> None:
    assert list(fahrenheit(WEEK)) == [50, 68, 86]


def test_warm_days() -> None:
    assert warm_days(WEEK) == 1
