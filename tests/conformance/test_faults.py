from types import SimpleNamespace

import pytest

from hsgcore import Plugin, Preset, hookimpl
from hsgcore.conformance import assert_conforms, check
from hsgcore.errors import RecipeError
from hsgcore.registry import Registry
from tests.conformance import faulty


def failures(*arguments, **settings):
    return {o.check: o.message for o in check(*arguments, **settings) if o.status == "failed"}


def registry_with(kind, *records):
    registry = Registry.discover()
    registry.register(SimpleNamespace(**{f"hsg_{kind}s": hookimpl(lambda: records)}), "mine")
    return registry


@pytest.mark.parametrize(
    ("kind", "plugin"),
    [
        ("extractor", faulty.Flatten),
        ("extractor", faulty.Centre),
        ("matcher", faulty.Distance),
        ("matcher", faulty.BothPaths),
        ("grouper", faulty.ByBrightness),
        ("decision", faulty.Best),
        ("detector", faulty.WholeImage),
    ],
)
def test_sound_plugins_pass(kind, plugin, worker):
    assert_conforms(plugin, kind, worker=worker)


@pytest.mark.parametrize(
    ("kind", "plugin", "failed", "says"),
    [
        ("extractor", faulty.Formless, "contract", "takes, gives"),
        ("extractor", faulty.GivesImages, "transform: valid output", "(6, 48, 40), not (6, any)"),
        ("extractor", faulty.Noisy, "transform: deterministic", "a second call"),
        ("extractor", faulty.SeededAtBirth, "transform: deterministic", "a second instance"),
        ("extractor", faulty.CentresOnTheBatch, "transform: batch equals single", "its axis"),
        ("extractor", faulty.WorksInPlace, "transform: inputs unchanged", "changed its input"),
        ("extractor", faulty.PutsItsInputBack, "transform: inputs unchanged", "read-only views"),
        ("extractor", faulty.KeepsScratch, "transform: threads", "scratch"),
        ("extractor", faulty.OpensAHandle, "transform: spawned worker", "__getstate__"),
        ("extractor", faulty.DividesByLength, "transform: blank images", "black images"),
        ("extractor", faulty.Remembers, "transform: refit forgets", "earlier fit"),
        ("extractor", faulty.FitsInPlace, "transform: fit leaves its input", "copy"),
        ("extractor", faulty.RestoresNothing, "transform: state survives", "restore()"),
        ("extractor", faulty.StoresAnObject, "transform: state survives", "'model'"),
        ("extractor", faulty.LearnsIntoAGlobal, "transform: spawned worker", "on self"),
        ("extractor", faulty.NeedsThree, "transform: tiny groups", "faulty.py:"),
        ("extractor", faulty.SkipsTheFastPath, "transform_products: agrees with features", "cross"),
        ("matcher", faulty.Transposed, "score: valid output", "(groups, probes, members)"),
        ("matcher", faulty.LowerIsBetter, "score: higher is more alike", "negative"),
        ("matcher", faulty.InfiniteOnATie, "score: tiny groups", "infinity"),
        ("matcher", faulty.NotPairwise, "score: pairwise", "remove `pairwise`"),
        ("matcher", faulty.PathsDisagree, "score_products: agrees with features", "differs"),
        ("matcher", faulty.ScalesProductsInPlace, "score_products: inputs unchanged", "changed"),
        ("matcher", faulty.KeepsTheFirstProbes, "score_products: lasting groups", "Members.once"),
        ("grouper", faulty.GivesGroupNumbers, "partition: valid output", "no true partition"),
        ("grouper", faulty.IgnoresTheSeed, "partition: deterministic", "seed"),
        ("grouper", faulty.SharesOneGenerator, "partition: batch equals single", "generator"),
        ("grouper", faulty.LosesTies, "partition: tiny groups", "copies of one image"),
        ("decision", faulty.Worst, "decide: higher is more alike", "did not come first"),
        ("decision", faulty.DividesBySpread, "decide: blank images", "NaN"),
        ("detector", faulty.CropsToFloats, "detect and crop: valid output", "not uint8"),
        ("detector", faulty.SlicesPastTheEdge, "detect and crop: valid output", "edge"),
        ("detector", faulty.DrawsOnThePhoto, "detect and crop: inputs unchanged", "changed"),
    ],
)
def test_a_fault_fails_its_check_with_advice(kind, plugin, failed, says, worker):
    assert says in failures(plugin, kind, worker=worker)[failed]


def test_one_fault_is_not_blamed_on_other_checks(worker):
    assert [*failures(faulty.WorksInPlace, "extractor", worker=worker)] == [
        "transform: inputs unchanged"
    ]


@pytest.mark.parametrize(
    ("recipe", "failed", "says"),
    [
        ({"extractors": ["pixles"]}, "contract", "Did you mean 'pixels'?"),
        ({"extractors": ["pixels"], "matcher": "keypoints"}, "contract", "descriptor sets"),
        ({"extractors": ["eigenface"]}, "search: valid output", "starts from vectors"),
        ({"extractors": [faulty.DividesByLength()]}, "search: blank images", "DividesByLength"),
        ({"extractors": ["pixels", faulty.RestoresNothing()]}, "search: state survives", "differs"),
        (
            {"extractors": ["pixels"], "matcher": faulty.LowerIsBetter()},
            "search: recognizes",
            "identified only",
        ),
    ],
)
def test_a_faulty_preset_fails(recipe, failed, says, worker):
    registry = registry_with("preset", Preset("odd", "", {"matcher": "cosine"} | recipe, api=1))
    assert says in failures("odd", registry=registry, worker=worker)[failed]


def test_the_assertion_lists_faults_and_starts_its_own_worker():
    with pytest.raises(AssertionError, match=r"^matcher LowerIsBetter, score: higher.*distance\.$"):
        assert_conforms(faulty.LowerIsBetter, "matcher")


def test_a_package_is_checked_whole_with_what_failed_to_load(worker):
    records = Plugin("best", faulty.Best, api=1), Plugin("later", faulty.Best, api=99)
    outcomes = list(check("mine", registry=registry_with("decision", *records), worker=worker))
    (failure,) = (outcome for outcome in outcomes if outcome.status == "failed")
    assert "written for plugin API 99" in failure.message
    assert "decision mine/best" in {outcome.plugin for outcome in outcomes}


def test_a_plugin_that_needs_options_is_not_passed_unchecked(worker):
    def needy(level: int):
        return faulty.Best()

    registry = registry_with("decision", Plugin("needy", needy, api=1))
    with pytest.raises(AssertionError, match=r"as needy:level=\.\.\."):
        assert_conforms("mine", registry=registry, worker=worker)
    assert_conforms("needy:level=1", registry=registry, worker=worker)


def test_a_class_needs_its_kind():
    with pytest.raises(RecipeError, match="which kind"):
        assert_conforms(faulty.Best)
