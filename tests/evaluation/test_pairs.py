"""Pairs, against scikit-learn and a plain reading of LFW's protocol."""

import csv
from itertools import product

import numpy as np
import pytest
from scipy.optimize import brentq
from sklearn.metrics import roc_auc_score, roc_curve

from hsgcore.errors import InputError, RecipeError
from hsgcore.evaluation import compare_pairs, evaluate_pairs
from hsgcore.evaluation.pairs.data import PairData
from hsgcore.evaluation.pairs.folds import best_threshold
from hsgcore.sources import array_source
from tests.lab import faces, hsg, presets, write_folder

FOLDS, PEOPLE_IN_A_FOLD, EACH = 4, 6, 3
PEOPLE = FOLDS * PEOPLE_IN_A_FOLD
LABELS = np.repeat(np.arange(PEOPLE), EACH)
RANDOM = np.random.default_rng(0)
VECTORS = np.float32(RANDOM.normal(size=(PEOPLE, 8))[LABELS] + RANDOM.normal(size=(len(LABELS), 8)))
COSINE = {"extractors": [], "matcher": "cosine"}


def planned_pairs():
    """(person, image, person, image), fold by fold. No person is in two folds."""
    for fold, step in product(range(FOLDS), (0, 1)):
        first = fold * PEOPLE_IN_A_FOLD
        for person, image in product(range(PEOPLE_IN_A_FOLD), range(EACH)):
            other = (person + step) % PEOPLE_IN_A_FOLD
            yield first + person, image, first + other, (image + 1) % EACH


PAIRS = np.array(list(planned_pairs()))
ROWS = PAIRS[:, ::2] * EACH + PAIRS[:, 1::2]
SAME = PAIRS[:, 0] == PAIRS[:, 2]
FOLD = PAIRS[:, 0] // PEOPLE_IN_A_FOLD


def lfw_file(path, name=str):
    lines = [f"{FOLDS}\t{PEOPLE_IN_A_FOLD * EACH}"]
    for a, i, b, j in PAIRS.tolist():
        cells = [name(a), i + 1, j + 1] if a == b else [name(a), i + 1, name(b), j + 1]
        lines.append("\t".join(map(str, cells)))
    path.write_text("\n".join(lines))
    return path


@pytest.fixture
def pairs(tmp_path):
    return lfw_file(tmp_path / "pairs.txt")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("pairs")
    lfw_file(root / "pairs.txt", "synthetic-{:04}".format)
    return write_folder(root / "faces", PEOPLE, EACH)


def test_the_measures_are_those_of_plain_cosines(pairs):
    found = evaluate_pairs(array_source(VECTORS, LABELS), pairs, **COSINE)
    unit = VECTORS / np.linalg.norm(VECTORS, axis=1, keepdims=True)
    scores = np.vecdot(unit[ROWS[:, 0]], unit[ROWS[:, 1]])
    assert found.scores == pytest.approx(scores, abs=1e-6)
    accuracies = []
    for fold in range(FOLDS):
        tested, ordered = fold == FOLD, np.sort(scores[fold != FOLD])
        between = (ordered[1:] + ordered[:-1]) / 2
        best = max(between, key=lambda t: ((scores >= t) == SAME)[~tested].sum())
        accuracies.append(((scores >= best) == SAME)[tested].mean())
    assert found.accuracy_by_fold == pytest.approx(accuracies)
    assert 0.6 < found.accuracy.value == pytest.approx(np.mean(accuracies))
    assert found.standard_error == pytest.approx(np.std(accuracies, ddof=1) / 2)
    assert found.auc.low < found.auc.value == pytest.approx(roc_auc_score(SAME, scores))
    false, true, _ = roc_curve(SAME, scores, drop_intermediate=False)
    eer = brentq(lambda x: 1 - x - np.interp(x, false, true), 0, 1)
    assert found.eer.value == pytest.approx(eer, abs=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_the_threshold_is_the_best_even_with_ties(seed):
    random = np.random.default_rng(seed)
    scores, same = random.integers(5, size=9).astype(float), random.random(9) < 0.5
    best = max(((scores >= threshold) == same).sum() for threshold in range(6))
    assert ((scores >= best_threshold(scores, same)) == same).sum() == best


@pytest.mark.parametrize(
    "recipe",
    [
        COSINE,
        {"extractors": ["fisherface"]},
        {"extractors": [], "per_group": "eigenface:components=4"},
        {"extractors": [], "matcher": "collaborative"},
        {"extractors": [], "matcher": "plda"},
        {"branches": [{"matcher": "cosine"}, {"matcher": "l1"}]},
    ],
    ids=str,
)
def test_nothing_is_fitted_on_the_fold_under_test(pairs, recipe):
    changed, rows = VECTORS.copy(), np.arange(EACH * 3, EACH * PEOPLE_IN_A_FOLD)
    changed[rows] = 5 * VECTORS[rows, ::-1] + 3
    before, after = (
        evaluate_pairs(array_source(vectors, LABELS), pairs, **recipe)
        for vectors in (VECTORS, changed)
    )
    untouched = (FOLD == 0) & ~np.isin(ROWS, rows).any(axis=1)
    assert after.scores[untouched] == pytest.approx(before.scores[untouched], abs=1e-5)
    assert after.thresholds[0] == pytest.approx(before.thresholds[0], abs=1e-5)
    assert not np.allclose(after.thresholds[1:], before.thresholds[1:])
    assert before.auc.value > 0.6


@pytest.mark.parametrize("preset", presets())
def test_every_preset_tells_pairs_apart(folder, preset):
    images, names = faces(PEOPLE, EACH)
    larger = array_source(np.kron(images, np.ones((2, 2), np.uint8)), names)
    assert evaluate_pairs(larger, folder.parent / "pairs.txt", preset=preset).auc.value > 0.55


def paths():
    return [[f"synthetic-{row // EACH:04}/{row % EACH}.png" for row in pair] for pair in ROWS]


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", "{a},{b},{same:d}"),
        ("", "{same:d} {a} {b}"),
        ("left;right;fold;Is same\n", "faces/{a};faces/{b};{fold};{same}"),
        ("id,img1,img2,mated\n", "{number},{a},{b},{same:d}"),
    ],
)
def test_a_list_gives_the_same_pairs(folder, header, line):
    rows = (
        line.format(a=a, b=b, same=bool(SAME[at]), fold=FOLD[at], number=at)
        for at, (a, b) in enumerate(paths())
    )
    (folder.parent / "list.csv").write_text(header + "\n".join(rows))
    listed = PairData(folder, folder.parent / "list.csv", None if "fold" in header else FOLDS)
    lfw = PairData(folder, folder.parent / "pairs.txt")
    assert [sample.path for sample in listed.samples] == [sample.path for sample in lfw.samples]
    for key in ("pairs", "same", "folds", "labels"):
        assert getattr(listed, key).tolist() == getattr(lfw, key).tolist()


def test_lfws_numbers_are_those_in_the_file_names(tmp_path, folder):
    for name, number in product("AB", (2, 7)):
        (tmp_path / "lfw" / name).mkdir(parents=True, exist_ok=True)
        (tmp_path / "lfw" / name / f"{name}_{number:04}.png").write_bytes(
            (folder / paths()[0][0]).read_bytes()
        )
    (tmp_path / "pairs.txt").write_text("2\nA 7 2\nB 2 7\nA 2 B 2\nA 7 B 7")
    data = PairData(tmp_path / "lfw", tmp_path / "pairs.txt")
    assert [data.samples[row].path[-10:] for row in data.pairs[0]] == ["A_0007.png", "A_0002.png"]
    with pytest.raises(InputError, match="leaves only 0"):
        evaluate_pairs(tmp_path / "lfw", tmp_path / "pairs.txt", preset="eigenface")
    (tmp_path / "pairs.txt").write_text("1\nA 1 2\nA 2 B 2")
    with pytest.raises(InputError, match=r"line 2: .* no image 1 of A"):
        PairData(tmp_path / "lfw", tmp_path / "pairs.txt")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "too few"),
        ("2\t5\nsynthetic-0000\t1\t2", "promises 20"),
        ("1\nsynthetic-0000 1\nsynthetic-0000 1 2", "line 2: write `name i j`"),
        ("a.png,b.png\nc.png,d.png", "two paths"),
        ("a.png,b.png,1\nc.png,d.png,1", "both matching"),
        ("a.png,b.png,1\nc.png,d.png,0", "each of 2 folds"),
        ("a,b,same\na.png,b.png,1\nc.png,d.png,maybe", "line 3: write 1 or 0"),
        ("a.png,b.png,1\nc.png,d.png,0\n" * 2, "no usable image"),
    ],
)
def test_bad_files_are_refused(tmp_path, folder, text, message):
    (tmp_path / "bad.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        evaluate_pairs(folder, tmp_path / "bad.txt", preset="eigenface")


def test_recipes_are_compared_on_the_same_pairs(pairs):
    source, recipes = array_source(VECTORS, LABELS), {"plain": COSINE}
    comparison = compare_pairs(source, pairs, recipes, grid={"matcher": ["cosine", "l1"]})
    cosine, l1 = (record["accuracy"] for record in comparison.records())
    assert comparison.against_baseline["plain matcher=l1"].value == pytest.approx(l1 - cosine)
    with pytest.raises(RecipeError, match="its own folds"):
        compare_pairs(source, pairs, recipes, folds=3)


def test_the_command_writes_every_output_and_rejects_unusable_pairs(tmp_path, folder, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{a},{b},{same:d}" for (a, b), same in zip(paths(), SAME.tolist(), strict=True)]
    (tmp_path / "list.csv").write_text("\n".join([*rows, f"gone.png,{paths()[0][0]},1"]))
    command = (folder, "--pairs", "list.csv", "--preset", "whitened")
    files = ("--csv", "r.csv", "--scores", "s.csv", "--latex", "t.tex", "--report", "r.html")
    run = hsg("evaluate", *command, *files, "--json")
    assert (run.status, run.json["pairs"], run.json["folds"]) == (3, 145, 10)
    assert "gone.png" in run.json["unusable"][0]["path"]
    with open("s.csv") as file:
        scored = list(csv.DictReader(file))
    right = sum(row["genuine"] == row["accepted"] for row in scored)
    assert (len(scored), right / 145) == (144, run.json["accuracy"])
    for name in ("t.tex", "r.html"):
        assert f"{100 * run.json['auc']:.2f}" in (tmp_path / name).read_text("utf-8")
    table = hsg("compare", *command, "--preset", "eigenface", "--no-cache").out
    assert "Accuracy against whitened" in table
    for flags in (("--withhold", 2), ("--probes", folder), ("--by", "x")):
        refused = hsg("evaluate", *command, *flags)
        assert (refused.status, f"{flags[0]} is for a gallery" in refused.err) == (2, True)
