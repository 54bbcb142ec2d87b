"""A tiny run, so that the benchmark cannot rot."""

import pytest

from bench.cases import CASES, runs_on


@pytest.mark.parametrize(
    ("case", "engine"),
    [(case, engine) for case in CASES for engine in ("postgres", "mysql") if runs_on(case, engine)],
)
def test_case_runs_at_a_tiny_scale(world, case, engine):
    figures = CASES[case](world, engine, 0.005)
    assert figures
    assert all(figure.value > 0 for figure in figures)
