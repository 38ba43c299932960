"""Fits from Python keep BLAS to one thread, and leave the caller's setting as it was."""

import numpy as np
import scipy.linalg  # noqa: F401  so that the limit below reaches its BLAS too
from threadpoolctl import threadpool_info, threadpool_limits

from prequential_cli import PrequentialRegressor
from prequential_cli.methods.adaptive import responses


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_a_fit_uses_one_thread_and_restores_the_callers(monkeypatch):
    seen = set()
    choose = responses.choose

    def watched(*arguments, **options):
        seen.update(blas_threads())
        return choose(*arguments, **options)

    monkeypatch.setattr(responses, "choose", watched)
    x = np.linspace(0, 1, 30)[:, None]
    with threadpool_limits(2, user_api="blas"):
        before = blas_threads()
        PrequentialRegressor().fit(x, np.sin(5 * x[:, 0]))
        assert blas_threads() == before
    assert seen == {1}
