"""The loop itself, on step functions whose objectives are given."""

import numpy as np
import pytest
from oracles import dependent, fit, never_falls

from pgm_mixtrees._learn.em import gaps
from pgm_mixtrees._learn.em.driver import Run, Stop, Stopping, drive
from pgm_mixtrees._learn.em.extrapolation import Coordinates, Extrapolated, Update
from pgm_mixtrees._learn.em.steps import Iteration
from pgm_mixtrees._model.mixture import Mixture


def run_through(objectives, **rule):
    """A model is the number of steps taken."""
    stopping = Stopping(**{"max_iter": len(objectives), "tol": 0.01} | rule)
    return drive(lambda taken: Iteration(taken + 1, objectives[taken]), Run(0), stopping)


@pytest.mark.parametrize(
    ("objectives", "model", "stop"),
    [
        ([1, 2, 2.001, 9], 3, Stop.CONVERGED),
        ([1, 2, 3], 3, Stop.MAX_ITER),
        ([1, 2, 1.5, 30, 30.001], 5, Stop.CONVERGED),  # a fall is no reason to stop
        ([1, 2, 1.999, 1.999, 1.999, 9], 2, Stop.STALLED),  # nor is a level below the best
    ],
)
def test_a_run_says_why_it_stopped_and_hides_no_fall(objectives, model, stop):
    run = run_through(objectives)
    assert (run.model, run.stop, run.history) == (model, stop, objectives[:model])
    assert run.stop.is_converged == (stop is Stop.CONVERGED)


def test_held_out_rows_choose_the_model_and_end_the_run():
    scores = [None, -5, -3, -4, -4, -4, 0]
    run = run_through(list(range(6)), validate=scores.__getitem__)
    assert (run.model, run.stop, run.validation) == (2, Stop.VALIDATION, -3)


def test_gains_that_are_too_small_do_not_renew_the_patience():
    rule = {"validate": lambda taken: 0.001 * taken, "growth": 0, "least_gain": 0.1}
    run = run_through(list(range(50)), **rule)
    assert (run.model, run.stop) == (4, Stop.VALIDATION)


def test_extrapolation_reaches_a_fixed_point_to_which_plain_steps_crawl():
    def update(x):
        return Update(-((x[0] - 1) ** 2), 0.97 * x + 0.03)

    step = Extrapolated(update, Coordinates(np.asarray, lambda vector, _: vector))
    assert drive(step, Run(np.zeros(1)), Stopping(1)).model == pytest.approx(1)


@pytest.mark.filterwarnings("ignore:EM did not converge")
def test_a_wrong_m_step_shows_in_the_history(monkeypatch):
    right, calls = gaps.m_step, []

    def sometimes_wrong(problem, expectation):
        calls.append(model := right(problem, expectation))
        noise = np.random.default_rng(0).lognormal(0, 0.05, len(model.tables))
        tables = model.tables * (noise if len(calls) % 9 == 0 else 1)
        return Mixture.from_counts(model.forests, model.weights, tables)

    options = {"init": "random", "n_init": 1, "tol": 0, "max_iter": 40, "n_components": 4}
    assert never_falls(fit("TreeMixture", dependent(2000), **options).history_)
    monkeypatch.setattr(gaps, "m_step", sometimes_wrong)
    assert not never_falls(fit("TreeMixture", dependent(2000), **options).history_)
