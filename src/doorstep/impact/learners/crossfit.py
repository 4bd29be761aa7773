"""Repeated cross-fitting: every row is predicted by models that never saw its cluster."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from doorstep import parallel
from doorstep.core.arrays import Floats
from doorstep.core.errors import DoorstepError
from doorstep.impact.effects import Scores
from doorstep.impact.learners.models import Learner, SelfTuning
from doorstep.impact.learners.study import Fold, Study


@dataclass(frozen=True)
class CrossFitting:
    folds: int
    repeats: int
    seed: int
    decision_model: Learner = field(default_factory=SelfTuning)
    outcome_model: Learner = field(default_factory=SelfTuning)

    def __post_init__(self) -> None:
        if not (2 <= self.folds <= 20 and 1 <= self.repeats <= 100):
            raise DoorstepError("--folds must be from 2 to 20, and --repeats from 1 to 100")

    def splits(self, study: Study) -> list[Fold]:
        """The folds of the first repeat, then those of the second, and so on."""
        rng = np.random.default_rng(self.seed)
        rows = np.arange(len(study.treated))
        assignments = [study.grouped_folds(rows, self.folds, rng) for _ in range(self.repeats)]
        return [
            Fold(rows[parts != fold], rows[parts == fold], int(rng.integers(2**31)))
            for parts in assignments
            for fold in range(self.folds)
        ]

    def propensities(self, study: Study) -> Floats:
        """Each row's propensity, by repeat."""
        work = partial(self.decision_model.propensity, study)
        return self._run(work, study, "Modelling the decision").clip(1e-9, 1 - 1e-9)

    def expected(self, study: Study, outcome: Floats) -> Floats:
        """Each row's outcome untreated and treated, by repeat."""
        work = partial(self.outcome_model.outcome, study, outcome)
        return self._run(work, study, "Modelling the outcome")

    def scores(self, study: Study, outcome: Floats) -> Scores:
        """Both models' predictions, averaged over the repeats."""
        propensity = self.propensities(study).mean(axis=0)
        expected = self.expected(study, outcome).mean(axis=0)
        return Scores(study.treated, outcome, study.clusters, propensity, expected)

    def means(self, study: Study, target: Floats) -> Floats:
        """Each row's expected `target` given the controls, averaged over the repeats."""
        work = partial(self.outcome_model.mean, study, target)
        return np.asarray(self._run(work, study, "Modelling the dose").mean(axis=0))

    def _run(self, work: partial[Floats], study: Study, label: str) -> Floats:
        folds = self.splits(study)
        models = (self.decision_model, self.outcome_model)
        threads = study.controls.threads == 1 and all(model.suits_threads for model in models)
        answers = np.concatenate(list(parallel.each(work, folds, label, threads=threads)))
        rows = np.concatenate([fold.test for fold in folds]).reshape(self.repeats, -1)
        by_repeat = np.split(answers, self.repeats)
        return np.array([part[np.argsort(row)] for part, row in zip(by_repeat, rows, strict=True)])
