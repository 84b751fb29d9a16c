from xml.etree import ElementTree

import numpy as np
import pytest

from hsgcore import Engine, HsgError
from hsgcore.report.explain import Decision, draw_path


def drawn_texts(tmp_path, images, title="probe", **recipe):
    vectors = np.random.default_rng(0).normal(size=(images, 8))
    names = [f"$p_{index // 4}^$<b>\x07" for index in range(images)]
    engine = Engine(extractors=["pixels"], **recipe).fit(vectors, names)
    draw_path(engine.search(vectors[:1], trace=True)[0], names, tmp_path / "path.svg", title)
    return list(ElementTree.parse(tmp_path / "path.svg").getroot().itertext())


def test_each_level_is_drawn_and_names_stay_text(tmp_path):
    texts = drawn_texts(tmp_path, 200, title="$\\frac$ 顔.jpg", group_size=10, keep=2)
    for expected in (
        "Level 1: 200 images in 20 groups; 40 go on",
        "Level 2: 40 images in 4 groups; 10 go on",
        "Level 3: 10 images in the last group",
        r"$p_0^$<b>\x07",
        "$\\frac$ 顔.jpg",
    ):
        assert expected in texts


def test_one_image(tmp_path):
    assert "Level 1: 1 image in the last group" in drawn_texts(tmp_path, 1)


def test_thousands_of_groups_make_a_small_file(tmp_path):
    assert "Level 1: 100,000 images in 2,000 groups; 10,000 go on" in drawn_texts(tmp_path, 100_000)
    assert (tmp_path / "path.svg").stat().st_size < 1_500_000


@pytest.mark.parametrize(("name", "message"), [("path.png", "trace=True"), ("path.gif", ".png")])
def test_refusals(tmp_path, name, message):
    result = Engine("eigenface").fit([[1.0]], ["a"]).search([[1.0]])[0]
    with pytest.raises(HsgError, match=message):
        draw_path(result, ["a"], tmp_path / name, "")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("score", "verdict"), [(0.9894, "Refused."), (0.9951, "Named Ada:")])
def test_a_decision_shows_the_face_the_threshold_and_the_reason(tmp_path, score, verdict):
    vectors, names = np.eye(2), ["Ada", "Grace"]
    result = Engine("eigenface").fit(vectors, names).search(vectors[:1], trace=True)[0]
    decision = Decision(np.zeros((9, 8), np.uint8), [score, 0.25], 0.01)
    draw_path(result, names, tmp_path / "path.svg", "", decision)
    root = ElementTree.parse(tmp_path / "path.svg").getroot()
    text = " ".join(root.itertext())
    assert all(part in text for part in (verdict, f"{score}", "0.2500", "A name needs 0.99"))
    assert root.find(".//{*}image") is not None
