import os
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from sklearn.decomposition import PCA

from hsgcore.evaluation import Protocol, compare, evaluate
from hsgcore.report.faces import eigenfaces, worst_mistakes
from hsgcore.report.page import save_report
from hsgcore.report.plots import featured, save_plots
from hsgcore.sources import array_source
from tests.lab import SMALL_GROUPS, faces, source

MARKUP = "\"><script>document.title='run'</script><i id=injected>"
RECIPE_NAME = "_<b>$x^$</b>"
PLOTS = ["rates", "gallery-size", "sweep-1", "cmc", "roc", "open-set", "eigenfaces"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)

    @property
    def images(self):
        return [attributes for tag, attributes in self.elements if tag == "img"]


@pytest.fixture(scope="module")
def comparison():
    images, names = faces()
    marked = array_source(images, [MARKUP + name for name in names], MARKUP)
    recipes = {RECIPE_NAME: {"preset": "eigenface"}, "small": SMALL_GROUPS}
    return compare(marked, recipes, grid={"keep": [1, 2]}, protocol=Protocol(withhold=2, sizes=[4]))


@pytest.fixture(scope="module")
def report(comparison, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    save_report(comparison, path, command=MARKUP)
    return path


def check_names_are_text(page):
    assert not {tag for tag, _ in page.elements} & {"script", "i"}
    assert f"{MARKUP}synthetic-0003" in page.texts
    assert RECIPE_NAME in page.texts


def test_the_page_is_whole_in_itself(report, comparison):
    page = Page(report.read_text("utf-8"))
    check_names_are_text(page)
    assert [image["id"] for image in page.images if "id" in image] == PLOTS
    assert len(page.images) > len(PLOTS) + 20
    links = [
        attributes[key]
        for _, attributes in page.elements
        for key in ("src", "href")
        if key in attributes
    ]
    assert all(link.startswith("data:image/") for link in links)
    assert all(f"{each.rank().value:.1%}" in page.texts for each in comparison.evaluations)


def test_names_stay_text_in_a_browser(report, tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        if os.environ.get("HSG_REQUIRE_BROWSER"):
            pytest.fail("chromium is required, but is not on PATH")
        pytest.skip("no chromium")
    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    flags = ["--headless", "--no-first-run", *(f"--disable-{feature}" for feature in quiet)]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    flags += ["--window-size=1200,2400", f"--screenshot={tmp_path / 'page.png'}", "--dump-dom"]
    command = [browser, *flags, report.as_uri()]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    check_names_are_text(Page(result.stdout))
    assert "<title>A comparison of 3 recipes</title>" in result.stdout
    # The second recipe's colour covers far more than its dot in the table once the plots are drawn.
    pixels = np.asarray(Image.open(tmp_path / "page.png").convert("RGB"))
    assert (pixels == (0xD5, 0x5E, 0x00)).all(axis=2).sum() > 600


def test_without_faces_nobody_is_pictured(comparison, tmp_path):
    save_report(comparison, tmp_path / "report.html", faces=False)
    page = Page((tmp_path / "report.html").read_text("utf-8"))
    assert [image.get("id") for image in page.images] == PLOTS[:-1]


def test_vectors_have_a_report_too(tmp_path):
    images, names = faces()
    comparison = compare(array_source(images.reshape(80, -1), names), ["eigenface"])
    save_report(comparison, tmp_path / "report.html")
    page = Page((tmp_path / "report.html").read_text("utf-8"))
    assert [image["id"] for image in page.images] == ["cmc", "roc"]
    assert "taken for" in page.texts


def test_plots_save_in_three_formats(tmp_path):
    comparison = compare(source(), {RECIPE_NAME: {"preset": "eigenface"}})
    saved = save_plots(comparison, tmp_path / "plots", faces=False)
    assert [path.name for path in saved[:3]] == ["cmc.png", "cmc.svg", "cmc.pdf"]
    assert Image.open(saved[0]).width > 600
    assert RECIPE_NAME in ElementTree.parse(saved[1]).getroot().itertext()
    assert saved[2].read_bytes().startswith(b"%PDF")


def test_a_large_grid_features_each_recipes_best_setting():
    recipes = {"a": {"preset": "eigenface"}, "b": {"preset": "whitened"}}
    comparison = compare(source(), recipes, grid={"eigenface.components": range(1, 30, 5)})
    baseline, other = featured(comparison)
    assert baseline.name == comparison.baseline
    assert other.cmc[0] == max(each.cmc[0] for each in comparison.evaluations[6:])


def test_mistakes_are_wrong_and_start_with_the_surest(comparison):
    evaluation = comparison[RECIPE_NAME]
    (outcome,), mistakes = evaluation.outcomes, worst_mistakes(evaluation)
    surest = np.where(outcome.known & (outcome.ranks != 1), outcome.scores[:, 0], -np.inf).argmax()
    assert mistakes[0].probe.sample == comparison.data.samples[outcome.probes[surest]]
    assert mistakes[-1].truth is None
    for probe, match, truth, _ in mistakes:
        assert probe.sample.identity != match.sample.identity
        assert truth is None or truth.sample.identity == probe.sample.identity


def test_eigenfaces_are_the_gallerys_principal_components():
    evaluation = evaluate(source(), preset="eigenface")
    pca = PCA(5).fit(faces()[0][evaluation.outcomes[0].gallery].reshape(40, -1))
    _, components, shares = eigenfaces(evaluation, 5)
    assert shares == pytest.approx(pca.explained_variance_ratio_, rel=1e-3)
    assert abs(np.vecdot(components.reshape(5, -1), pca.components_)) == pytest.approx(1, abs=1e-3)
