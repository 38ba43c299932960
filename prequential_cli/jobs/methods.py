"""The learner that each `--method` stands for."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import Learner
from prequential_cli.errors import InputError
from prequential_cli.jobs.settings import FitSettings
from prequential_cli.methods.paper.ensembles import split_families

# Imported on use: each brings its own compiled code.
_HOMES = {
    "adaptive": ("terms.learner", "AdaptiveLearner"),
    "paper": ("paper.learner", "PaperLearner"),
    "all-subsets": ("subsets.learner", "SubsetsLearner"),
}


def learner_class(method: str) -> type[Learner]:
    module, name = _HOMES[method]
    learner: type[Learner] = getattr(import_module(f"prequential_cli.methods.{module}"), name)
    return learner


def new_learner(inputs: Sequence[Input], settings: FitSettings) -> Learner:
    """`settings.always` and `settings.models` must by now be lists of the inputs' own names."""
    if not inputs:
        raise InputError(
            "There is no input to predict from. Name some with --inputs, or give --lags auto "
            "to predict the target from its own past."
        )
    given: dict[str, Any] = {
        "half_life": settings.half_life,
        "domain": settings.domain,
        "noise_sd": settings.noise_sd,
        "ensemble": settings.ensemble and list(split_families(settings.ensemble)),
        "tau": settings.tau,
        "forced": settings.always,
        "max_size": settings.max_size,
        "models": settings.models,
    }
    chosen = {name: value for name, value in given.items() if value is not None}
    return learner_class(settings.method)(inputs=list(inputs), **chosen)
