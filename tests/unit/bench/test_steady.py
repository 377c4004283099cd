import random
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from provision.training.bench.steady import Figure, find_steady

RATES = st.lists(st.just(0.0) | st.floats(1e-3, 1e9), min_size=1, max_size=40).filter(any)


def steady(rates):
    return find_steady([Figure(number, rate) for number, rate in enumerate(rates, 1)])


@pytest.mark.parametrize(
    ("rates", "rate", "left_out"),
    [
        ([100], 100, []),
        ([100] * 6, 100, []),
        ([3, 100], 100, [1]),
        ([3, 40, 100, 70], 100, [1, 2, 4]),
        ([0, 0, 100, 100, 100], 100, [1, 2]),
        ([900, 30, 100, 100, 100, 100], 100, [1, 2]),  # CIFAR-10 counts its first step as ten.
        ([100, 30, 100, 100, 100, 100], 100, [1, 2]),
        ([100, 100, 100, 100, 400], 100, [5]),
        ([1, 5, 20, 50, 80, 90, 100, 100, 100, 100], 100, [1, 2, 3, 4, 5, 6]),
        ([100] * 5 + [20] + [100] * 5, 100, [6]),
        ([100, 100, 50] * 4 + [100], 100 * 13 / 17, []),  # A loader that cannot keep up.
    ],
)
def test_what_counts(rates, rate, left_out):
    found = steady(rates)
    assert (found.rate, sorted(found.left_out)) == (pytest.approx(rate), left_out)


@given(RATES)
def test_it_lies_among_the_figures_and_does_not_depend_on_the_unit(rates):
    rate = steady(rates).rate
    assert min(filter(None, rates)) * 0.999 <= rate <= max(rates) * 1.001
    assert steady([each * 1024 for each in rates]).rate == pytest.approx(rate * 1024)


@pytest.mark.parametrize("noise", [0.002, 0.01, 0.05])
def test_simulated_runs_give_their_true_rate(noise):
    chance, errors = random.Random(1), []
    for _ in range(300):
        count, true = chance.randint(8, 60), 10 ** chance.uniform(0, 4)
        warm_up = sorted(chance.uniform(0.01, 0.7) for _ in range(chance.randint(0, count // 2)))
        end = [chance.uniform(0.2, 0.75)] * chance.randint(0, 1)
        shares = [*warm_up, *(chance.gauss(1, noise) for _ in range(count)), *end]
        errors.append(steady([share * true for share in shares]).rate / true - 1)
    assert abs(fmean(errors)) < noise / 8
    assert max(map(abs, errors)) < 2 * noise
