"""scikit-learn before 0.20, whose splitters were made with their data and then iterated over."""

from collections.abc import Iterator
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from sklearn import model_selection, preprocessing


class _Splits:
    def __init__(self, splitter: Any, labels: Any) -> None:
        self._splitter, self._labels = splitter, labels

    def __iter__(self) -> Iterator[Any]:
        return self._splitter.split(np.zeros(len(self._labels)), self._labels)

    def __len__(self) -> int:
        return self._splitter.get_n_splits(self._labels)


def KFold(n: int, n_folds: int = 3, shuffle: bool = False, random_state: Any = None) -> _Splits:
    seed = random_state if shuffle else None
    return _Splits(model_selection.KFold(n_folds, shuffle=shuffle, random_state=seed), np.zeros(n))


def StratifiedKFold(
    y: Any, n_folds: int = 3, shuffle: bool = False, random_state: Any = None
) -> _Splits:
    seed = random_state if shuffle else None
    return _Splits(model_selection.StratifiedKFold(n_folds, shuffle=shuffle, random_state=seed), y)


def ShuffleSplit(
    n: int, n_iter: int = 10, test_size: Any = 0.1, train_size: Any = None, random_state: Any = None
) -> _Splits:
    sizes = {"test_size": test_size, "train_size": train_size, "random_state": random_state}
    return _Splits(model_selection.ShuffleSplit(n_iter, **sizes), np.zeros(n))


def StratifiedShuffleSplit(
    y: Any, n_iter: int = 10, test_size: Any = 0.1, train_size: Any = None, random_state: Any = None
) -> _Splits:
    sizes = {"test_size": test_size, "train_size": train_size, "random_state": random_state}
    return _Splits(model_selection.StratifiedShuffleSplit(n_iter, **sizes), y)


def LeaveOneOut(n: int) -> _Splits:
    return _Splits(model_selection.LeaveOneOut(), np.zeros(n))


def cross_val_score(
    estimator: Any, X: Any, y: Any = None, scoring: Any = None, cv: Any = None, **options: Any
) -> Any:
    folds = 3 if cv is None else cv
    return model_selection.cross_val_score(estimator, X, y, scoring=scoring, cv=folds, **options)


class Score(NamedTuple):
    parameters: dict[str, Any]
    mean_validation_score: float
    cv_validation_scores: Any


def grid_scores(search: Any) -> list[Score]:
    results = search.cv_results_
    folds = np.transpose([results[f"split{x}_test_score"] for x in range(search.n_splits_)])
    return list(map(Score, results["params"], results["mean_test_score"], folds))


FOLDS = ModuleType("sklearn.cross_validation")
vars(FOLDS).update(
    (x.__name__, x)
    for x in (
        KFold,
        StratifiedKFold,
        ShuffleSplit,
        StratifiedShuffleSplit,
        LeaveOneOut,
        cross_val_score,
    )
)


class _Encoders(type):
    """It makes the real class, so that scikit-learn can clone and pickle what it is given."""

    def __call__(cls, n_values: Any = "auto", **options: Any) -> Any:
        if "sparse" in options:
            options["sparse_output"] = options.pop("sparse")
        if not isinstance(n_values, str):
            options["categories"] = [np.arange(x) for x in np.atleast_1d(n_values)]
        return preprocessing.OneHotEncoder(**options)

    def __instancecheck__(cls, x: Any) -> bool:
        return isinstance(x, preprocessing.OneHotEncoder)


class OneHotEncoder(metaclass=_Encoders):
    pass
