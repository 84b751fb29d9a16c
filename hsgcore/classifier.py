"""The engine as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from hsgcore.engine import Engine
from hsgcore.errors import RecipeError
from hsgcore.recipe import Recipe, RecipeLike
from hsgcore.recipe.settings import with_setting


class HierarchicalClassifier(ClassifierMixin, BaseEstimator):
    """Closed-set identification: every probe gets an enrolled name. `Gallery` refuses strangers.

    X is (n, h, w) or (n, h, w, 3) images, a list of images, or (n, d) vectors. The parameters are
    those of `Engine`; None leaves a setting to the preset or recipe. `set_params`, and so
    `GridSearchCV`, also takes any key that `--grid` does, as in `eigenface__components`, and keeps
    those in `options`.

    Attributes: `classes_`, `engine_` and, for vectors, `n_features_in_`.
    """

    def __init__(
        self,
        preset: str | None = None,
        *,
        recipe: RecipeLike | None = None,
        detector: Any = None,
        extractors: Any = None,
        branches: Any = None,
        grey: bool | None = None,
        takes_vectors: bool | None = None,
        vectors: Any = None,
        selector: Any = None,
        grouper: Any = None,
        regrouper: Any = None,
        per_group: Any = None,
        matcher: Any = None,
        decision: Any = None,
        group_size: int | None = None,
        keep: int | None = None,
        depth: int | None = None,
        flat: bool | None = None,
        levels: Any = None,
        seed: int | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.preset = preset
        self.recipe = recipe
        self.detector = detector
        self.extractors = extractors
        self.branches = branches
        self.grey = grey
        self.takes_vectors = takes_vectors
        self.vectors = vectors
        self.selector = selector
        self.grouper = grouper
        self.regrouper = regrouper
        self.per_group = per_group
        self.matcher = matcher
        self.decision = decision
        self.group_size = group_size
        self.keep = keep
        self.depth = depth
        self.flat = flat
        self.levels = levels
        self.seed = seed
        self.options = options

    def set_params(self, **params: Any) -> Self:
        nested = {key: params.pop(key) for key in list(params) if "__" in key or "." in key}
        super().set_params(**params)
        if nested:
            self.options = {**(self.options or {}), **nested}
        return self

    def fit(self, X: Any, y: Any) -> Self:
        """Enroll X, whose identities are y."""
        if _holds_images(X):
            for stale in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(stale, None)
            y = column_or_1d(y, warn=True)
        else:
            X, y = validate_data(self, X, y)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        self.engine_ = Engine(recipe=self._recipe()).fit(X, labels)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The best identity for each of X."""
        best = self._ranked(X, 1)[:, 0]
        return self.classes_[best]

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """(n, classes): minus each identity's rank, from 0. With two classes, (n,) of -1 or 1.

        Scores from different groups do not compare, so only ranks cover every class.
        """
        merits = -np.argsort(self._ranked(X, None), axis=1).astype(np.float64)
        return merits[:, 1] - merits[:, 0] if len(self.classes_) == 2 else merits

    def _recipe(self) -> Recipe:
        keys = self.get_params(deep=False)
        options = keys.pop("options") or {}
        recipe = Recipe.build(**keys)
        for key, value in options.items():
            changed = with_setting(recipe, key.replace("__", "."), value)
            if changed is None:
                raise RecipeError(f"{key} names no setting and no plugin of this recipe")
            recipe = changed
        return recipe

    def _ranked(self, X: Any, top: int | None) -> NDArray[np.int64]:
        check_is_fitted(self)
        if hasattr(self, "n_features_in_") and not _holds_images(X):
            X = validate_data(self, X, reset=False)
        return np.array(self.engine_.identities)[self.engine_.search(X, top).answers.labels]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


def _holds_images(X: Any) -> bool:
    if isinstance(X, np.ndarray) and (X.dtype != object or X.ndim != 1):
        return X.ndim > 2
    if isinstance(X, list | tuple | np.ndarray):
        return len(X) > 0 and np.ndim(X[0]) > 1
    return len(getattr(X, "shape", ())) > 2
