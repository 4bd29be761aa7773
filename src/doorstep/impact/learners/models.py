"""Models of the propensity and of the outcome: doorstep's own, or the user's estimators."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.special import expit

from doorstep.core.arrays import Floats, Ints
from doorstep.impact.learners.controls import Controls
from doorstep.impact.learners.ridge import Ridge, fit_ridge
from doorstep.impact.learners.splines import Shape, Term, choose_terms, shapes_of
from doorstep.impact.learners.study import Fold, Study, is_yes_no
from doorstep.learn.trees import REPRODUCIBLE, Trees, lightgbm

_SPLINE_ROWS = 8000
_SPLINE_CONTROLS = 16
_RIDGE_ROWS = 50_000
_MOST_SLOPES = 1500
_TREES = REPRODUCIBLE | {"min_data_in_leaf": 10, "min_data_per_group": 20, "lambda_l2": 5}
_CONTROLS_A_TREE = 60
_MOST_TREES = 1000
_PATIENCE = 15


class Learner(Protocol):
    """Learns from a fold's training rows and answers for its test rows."""

    @property
    def suits_threads(self) -> bool:
        """Whether folds may share the cores. A user's estimator may have threads of its own."""

    def propensity(self, study: Study, fold: Fold) -> Floats:
        """The probability of treatment."""

    def outcome(self, study: Study, outcome: Floats, fold: Fold) -> Floats:
        """The expected outcome: a column untreated, then a column treated."""

    def mean(self, study: Study, target: Floats, fold: Fold) -> Floats:
        """The expected `target` given the controls alone."""


@dataclass(frozen=True)
class Regression:
    """The default learner's fit to a number, in a form that can be saved."""

    splines: Ridge
    trees: Trees

    @classmethod
    def fit(cls, study: Study, target: Floats, fold: Fold) -> "Regression":
        fit = _boost(study, study.controls, target, fold, [()], logistic=False)
        return cls(fit.splines, Trees(fit.booster.model_to_string()))

    def predict(self, values: Floats) -> Floats:
        return np.asarray(self.splines.predict(values) + self.trees.predict(values))


@dataclass(frozen=True)
class _Boosted:
    splines: Ridge
    booster: Any
    threads: int

    def predict(self, values: Floats) -> Floats:
        trees = self.booster.predict(values, raw_score=True, num_threads=self.threads)
        return np.asarray(self.splines.predict(values) + trees)


class SelfTuning:
    """Splines, then LightGBM on what they leave, stopped early on rows that it does not see."""

    suits_threads = True

    def propensity(self, study: Study, fold: Fold) -> Floats:
        model = _boost(study, study.controls, study.treated * 1.0, fold, [()], logistic=True)
        return np.asarray(expit(model.predict(study.controls.values[fold.test])))

    def outcome(self, study: Study, outcome: Floats, fold: Fold) -> Floats:
        controls = study.controls_and_treatment
        treatment = Shape(len(controls.names) - 1, "level", 1)
        model = _boost(study, controls, outcome, fold, [(), (treatment,)], logistic=False)
        asked = study.controls.take(fold.test)
        sides = [asked.beside(np.full(len(fold.test), side)).values for side in (False, True)]
        expected = np.column_stack([model.predict(side) for side in sides])
        return expected.clip(0, 1) if is_yes_no(outcome) else expected

    def mean(self, study: Study, target: Floats, fold: Fold) -> Floats:
        model = _boost(study, study.controls, target, fold, [()], logistic=False)
        return model.predict(study.controls.values[fold.test])


@dataclass(frozen=True)
class Estimator:
    """A scikit-learn estimator. The outcome gets one copy for the treated, and one for the rest."""

    model: Any

    @property
    def suits_threads(self) -> bool:
        return _can_share_bins(self.model) and self.model.n_jobs is None

    def propensity(self, study: Study, fold: Fold) -> Floats:
        return self._predict(study.controls, study.treated * 1.0, fold.train, fold.test)

    def outcome(self, study: Study, outcome: Floats, fold: Fold) -> Floats:
        sides = (fold.train[study.treated[fold.train] == side] for side in (False, True))
        return np.column_stack(
            [self._predict(study.controls, outcome, side, fold.test) for side in sides]
        )

    def mean(self, study: Study, target: Floats, fold: Fold) -> Floats:
        return self._predict(study.controls, target, fold.train, fold.test)

    def _predict(self, controls: Controls, target: Floats, train: Ints, test: Ints) -> Floats:
        from sklearn.base import clone, is_classifier

        if np.ptp(target[train]) == 0:
            return np.full(len(test), target[train[0]])
        if _can_share_bins(self.model):
            return self._predict_from_bins(controls, target, train, test)
        inputs = controls.one_hot
        model = clone(self.model).fit(inputs[train], target[train])
        if is_classifier(model):
            return np.asarray(model.predict_proba(inputs[test])[:, 1])
        return np.asarray(model.predict(inputs[test]))

    def _predict_from_bins(
        self, controls: Controls, target: Floats, train: Ints, test: Ints
    ) -> Floats:
        given = {key: value for key, value in self.model.get_params().items() if value is not None}
        rounds = given.pop("n_estimators")
        threads = given.pop("n_jobs", controls.threads)
        objective = "binary" if isinstance(self.model, lightgbm().LGBMClassifier) else "l2"
        params = REPRODUCIBLE | given | {"objective": objective, "num_threads": threads}
        trees = lightgbm().train(params, controls.bins.labelled(train, target), rounds)
        return np.asarray(trees.predict(controls.values[test], num_threads=threads))


def _can_share_bins(model: Any) -> bool:
    """Whether this is LightGBM with no setting that changes its loss or its bins."""
    lgb = lightgbm()
    if type(model) not in (lgb.LGBMRegressor, lgb.LGBMClassifier):
        return False
    usual = type(model)().get_params() | {"verbose": None}
    params = model.get_params()
    fixed = ("objective", "class_weight", "subsample_for_bin")
    return params.keys() <= usual.keys() and all(params[name] == usual[name] for name in fixed)


def _boost(
    study: Study,
    controls: Controls,
    target: Floats,
    fold: Fold,
    given: list[Term],
    *,
    logistic: bool,
) -> _Boosted:
    """Fit splines on a sample of the training rows, weigh them on more, then boost on all."""
    lgb = lightgbm()
    rng = np.random.default_rng(fold.seed)
    held_out = study.grouped_folds(fold.train, 5, rng) == 0
    shuffled = rng.permutation(len(fold.train))
    few, many = (np.sort(shuffled[:rows]) for rows in (_SPLINE_ROWS, _RIDGE_ROWS))

    rows = fold.train[few]
    sample = controls.take(rows)
    strongest = _strongest(controls, target, rows)
    shapes = shapes_of(sample, strongest, rng)
    candidates = [shape for shape in shapes if shape.column in strongest]
    clusters = np.unique(study.clusters[rows], return_inverse=True)[1]
    chosen = choose_terms(sample.values, target[rows], clusters, candidates, given)

    rows = fold.train[many]
    straight = [shape for shape in shapes if shape.kind not in ("bend", "step")]
    slopes: list[Term] = [(shape,) for shape in straight[:_MOST_SLOPES]]
    splines = fit_ridge(
        chosen, slopes, controls.values[rows], target[rows], held_out[many], logistic=logistic
    )

    bins, start = controls.bins, splines.predict(controls.values)
    train, valid = (
        bins.labelled(fold.train[part], target, start) for part in (~held_out, held_out)
    )
    leaves = int(np.clip(np.sqrt(len(fold.train)) / 12, 4, 63))
    params = _params(controls, leaves) | {"objective": "binary" if logistic else "l2"}
    stop = lgb.early_stopping(_PATIENCE, verbose=False)
    trees = lgb.train(params, train, _MOST_TREES, [valid], callbacks=[stop])
    return _Boosted(splines, trees, controls.threads)


def _params(controls: Controls, leaves: int) -> dict[str, Any]:
    share = float(np.clip(_CONTROLS_A_TREE / len(controls.names), 0.2, 1))
    return _TREES | {
        "num_leaves": leaves,
        "feature_fraction": share,
        "num_threads": controls.threads,
    }


def _strongest(controls: Controls, target: Floats, rows: Ints) -> list[int]:
    """The columns worth a spline. The trees still see them all."""
    if len(controls.names) <= 1.5 * _SPLINE_CONTROLS:  # or choosing costs more than it saves
        return list(range(len(controls.names)))
    params = _params(controls, 8) | {"learning_rate": 0.35}
    trees = lightgbm().train(params, controls.bins.labelled(rows, target), 25)
    order = np.argsort(-trees.feature_importance("gain"), kind="stable")
    return sorted(order[:_SPLINE_CONTROLS].tolist())
