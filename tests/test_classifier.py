import pickle

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from hsgcore import HierarchicalClassifier, Recipe
from hsgcore.synthetic import synthetic_faces

IMAGES, IDENTITIES = (np.array(each) for each in synthetic_faces(8, 12, 24))
VECTORS = IMAGES.reshape(len(IMAGES), -1).astype(float)


@parametrize_with_checks([HierarchicalClassifier(), HierarchicalClassifier("paper")])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_every_recipe_key_is_a_parameter():
    assert set(Recipe.model_fields) - {"acceptor"} <= set(HierarchicalClassifier().get_params())


def test_in_a_pipeline_flat_l2_is_the_nearest_neighbour():
    predictions = [
        make_pipeline(PCA(20, random_state=0), last)
        .fit(VECTORS[::2], IDENTITIES[::2])
        .predict(VECTORS[1::2])
        for last in (
            HierarchicalClassifier(extractors="pixels", flat=True),
            KNeighborsClassifier(1),
        )
    ]
    assert predictions[0].tolist() == predictions[1].tolist()


def test_a_grid_search_over_images_finds_the_better_preset():
    pipeline = make_pipeline(FunctionTransformer(), HierarchicalClassifier())
    grid = {"hierarchicalclassifier__preset": ["eigenface", "default"]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(IMAGES, IDENTITIES)
    assert list(search.best_params_.values()) == ["default"]
    assert search.best_score_ > 0.8


def test_ranks_serve_top_k_scoring_and_agree_with_predictions():
    classifier = HierarchicalClassifier("paper", group_size=12, keep=2)
    top1, top3 = (
        cross_val_score(classifier, IMAGES, IDENTITIES, cv=2, scoring=scoring).mean()
        for scoring in ("accuracy", "top_k_accuracy")
    )
    assert 0.3 < top1 <= top3
    merits = classifier.fit(IMAGES[::2], IDENTITIES[::2]).decision_function(IMAGES[1::2])
    assert (classifier.classes_[merits.argmax(axis=1)] == classifier.predict(IMAGES[1::2])).all()


def test_a_list_of_mixed_sizes_after_vectors_and_a_pickle():
    images = [image[: 24 - index % 2] for index, image in enumerate(IMAGES)]
    classifier = HierarchicalClassifier("paper").fit(VECTORS, IDENTITIES).fit(images, IDENTITIES)
    assert not hasattr(classifier, "n_features_in_")
    assert pickle.loads(pickle.dumps(classifier)).score(images, IDENTITIES) == 1
    with pytest.raises(ValueError, match="the gallery holds images"):
        classifier.predict(VECTORS)
