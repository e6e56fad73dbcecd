import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaze_ros.geometry.assignment import solve_assignment

MAX_COST = 1.0


@st.composite
def cost_matrices(draw):
    column_count = draw(st.integers(0, 4))
    costs = st.floats(0, 1.5) | st.just(math.inf)
    return draw(st.lists(st.lists(costs, min_size=column_count, max_size=column_count), max_size=4))


def compute_total_cost(costs, columns):
    return sum(MAX_COST if column is None else row[column] for row, column in zip(costs, columns))


@given(cost_matrices())
def test_assignment_matches_exhaustive_search(costs):
    assignment = solve_assignment(costs, MAX_COST)
    assert len(set(assignment.values())) == len(assignment)
    choices = [*range(len(costs[0]) if costs else 0), *[None] * len(costs)]
    expected = min(
        compute_total_cost(costs, columns)
        for columns in itertools.permutations(choices, len(costs))
    )
    actual = compute_total_cost(costs, [assignment.get(row) for row in range(len(costs))])
    assert actual == pytest.approx(expected)


def test_total_cost_overrides_the_cheapest_pair():
    assert solve_assignment([[0.1, 0.2], [0.15, 0.9]], MAX_COST) == {0: 1, 1: 0}
