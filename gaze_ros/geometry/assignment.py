"""Minimum-cost assignment between two small sets, such as tracks and detections."""

from __future__ import annotations

import math
from collections.abc import Sequence


def solve_assignment(costs: Sequence[list[float]], max_cost: float) -> dict[int, int]:
    """Return the column of each assigned row, for the minimum total of `costs[row][column]`.

    An unassigned row costs `max_cost`, so no pair that costs more is assigned. Costs may be
    infinite.
    """
    assignment = {}
    for row, row_costs in enumerate(costs):
        if (cost := min([max_cost, *row_costs])) < max_cost:
            assignment[row] = row_costs.index(cost)
    if len(set(assignment.values())) == len(assignment):
        return assignment
    return _resolve_conflicts(costs, max_cost)


def _resolve_conflicts(costs: Sequence[Sequence[float]], max_cost: float) -> dict[int, int]:
    """The Hungarian algorithm, with one shortest augmenting path per row."""
    column_count = len(costs[0])
    row_potentials = [0.0] * len(costs)
    # Column `column_count + row` stands for leaving `row` unassigned.
    column_potentials: dict[int, float] = {}
    row_of_column: dict[int, int] = {}
    edges = [
        {column: cost for column, cost in enumerate(row_costs) if cost < max_cost}
        | {column_count + row: max_cost}
        for row, row_costs in enumerate(costs)
    ]
    for start_row in range(len(costs)):
        # Dijkstra's search over reduced costs, until it reaches a free column.
        frontier: dict[int, float] = {}
        visited: dict[int, float] = {}
        predecessors: dict[int, int | None] = {}
        row, column, distance = start_row, None, 0.0
        while True:
            for neighbor, cost in edges[row].items():
                total = distance + cost - row_potentials[row] - column_potentials.get(neighbor, 0)
                if neighbor not in visited and total < frontier.get(neighbor, math.inf):
                    frontier[neighbor] = total
                    predecessors[neighbor] = column
            column = min(frontier, key=frontier.__getitem__)
            distance = frontier.pop(column)
            if column not in row_of_column:
                break
            visited[column] = distance
            row = row_of_column[column]

        row_potentials[start_row] += distance
        for neighbor, neighbor_distance in visited.items():
            row_potentials[row_of_column[neighbor]] += distance - neighbor_distance
            column_potentials[neighbor] = column_potentials.get(neighbor, 0) - (
                distance - neighbor_distance
            )
        while column is not None:
            previous = predecessors[column]
            row_of_column[column] = start_row if previous is None else row_of_column[previous]
            column = previous
    return {row: column for column, row in row_of_column.items() if column < column_count}
