"""Breakdowns, records, scores and tables."""

import csv
import errno
import os
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from hsgcore.evaluation import Protocol, compare, evaluate
from hsgcore.evaluation.tables import latex_text
from tests.lab import hsg, source, write_folder

HOSTILE = "[<b>&\\input{x}%$_\u202e"
FLAT = ("--preset", "eigenface")


@pytest.fixture
def lists(tmp_path, monkeypatch):
    """Five of seven people are enrolled. The column `light` has three values."""
    monkeypatch.chdir(tmp_path)
    files = sorted(write_folder(Path("faces"), 7, 6).glob("*/*.png"))
    lights = {"3": "10", "4": "9", "5": "=dim & 5%"}
    sides = {
        "gallery.csv": [f for f in files[:30] if f.stem not in lights],
        "probes.csv": [f for f in files if f.stem in lights],
        "only-9.csv": [f for f in files if f.stem == "4"],
    }
    for name, side in sides.items():
        rows = [f"{file},{file.parent.name},{lights.get(file.stem)}" for file in side]
        Path(name).write_text("\n".join(["path,identity,light", *rows]))
    return "gallery.csv", "--probes", "probes.csv", *FLAT


@pytest.fixture(scope="module")
def comparison():
    recipes = {HOSTILE: {"preset": "eigenface"}, "whitened": {"preset": "whitened"}}
    return compare(source(), recipes, protocol=Protocol(repeats=2, withhold=2))


def rows_of(path):
    with open(path, encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_each_value_of_a_column_is_measured_as_its_probes_alone(lists):
    files = ("--csv", "r.csv", "--report", "r.html", "--latex", "t.tex", "--no-faces")
    by = hsg("evaluate", *lists, "--by", "light", "--json", *files).json["by"]
    assert list(by) == ["9", "10", "=dim & 5%"]
    alone = hsg("evaluate", "gallery.csv", "--probes", "only-9.csv", *FLAT, "--json").json
    for key in ("probes", "strangers", "rank1", "named", "false_accepts"):
        assert by["9"][key] == alone[key]
    assert len({each["rank1"] for each in by.values()}) > 1
    rows = rows_of("r.csv")
    assert [row["value"] for row in rows] == ["", "9", "10", "'=dim & 5%"]
    assert float(rows[1]["rank1"]) == alone["rank1"]
    assert "=dim &amp; 5%" in Path("r.html").read_text("utf-8")
    assert r"=dim \& 5\%" in Path("t.tex").read_text()
    assert "=dim & 5%" in hsg("compare", *lists, "--by", "light", "--no-cache").out


def test_a_column_that_is_not_there_is_refused(lists):
    assert "Did you mean 'light'" in hsg("evaluate", *lists, "--by", "ligth").err
    assert "faces has none" in hsg("evaluate", "faces", *FLAT, "--by", "light").err


def test_the_scores_give_back_the_measures(lists, monkeypatch):
    monkeypatch.setattr("hsgcore.evaluation.compared._SCORES_AT_ONCE", 40)
    result = hsg("evaluate", *lists, "--scores", "s.csv", "--json").json
    rows = rows_of("s.csv")
    assert len(rows) == 21 * 5
    genuine = [row for row in rows if row["probe_subject_id"] == row["bio_ref_subject_id"]]
    assert genuine == [row for row in rows if row["genuine"] == "1"]
    assert np.mean([row["rank"] == "1" for row in genuine]) == result["rank1"]
    named = [row["rank"] == "1" and float(row["score"]) >= 0.99 for row in genuine]
    assert np.mean(named) == result["named"]


@pytest.mark.parametrize(
    ("flag", "name"),
    [
        *((flag, "old.csv") for flag in ("--csv", "--identity-csv", "--scores")),
        ("--latex", "old.tex"),
        ("--report", "old.html"),
    ],
)
def test_a_full_disk_names_the_file_and_keeps_the_old_one(lists, monkeypatch, flag, name):
    def filling(path, mode="r", *arguments, opened=Path.open, **options):
        file = opened(path, mode, *arguments, **options)
        if "w" in mode:
            with file:
                file.write("half")
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return file

    Path(name).write_text("whole")
    before = sorted(os.listdir())
    monkeypatch.setattr(Path, "open", filling)
    run = hsg("evaluate", *lists, flag, name, "--no-faces")
    assert (run.status, f"cannot write {name}: No space" in run.err) == (1, True)
    assert (Path(name).read_text(), sorted(os.listdir())) == ("whole", before)


def test_a_comparison_shows_itself_briefly(comparison):
    rate = f"{comparison['whitened'].cmc[0]:.1%}"
    assert len(repr(comparison)) < 120
    assert f"'whitened' {rate}" in repr(comparison)
    header, first, second = (
        [cell.text for cell in row] for row in ElementTree.fromstring(comparison._repr_html_())
    )
    assert first[0] == HOSTILE.replace("\u202e", "\\u202e")
    assert dict(zip(header, second, strict=True))["Rank 1"] == rate
    assert "images of 8 people in a split" in comparison.setting["Gallery"]


def test_records_hold_the_measures(comparison):
    baseline, other = comparison.records()
    assert list(baseline) == list(other)
    assert (other["name"], other["rank1"]) == ("whitened", comparison["whitened"].cmc[0])
    assert other["difference"] == pytest.approx(other["rank1"] - baseline["rank1"])
    assert other["false_accepts_high"] == comparison["whitened"].false_accepts.high


def test_latex_keeps_text_as_text(comparison):
    lines = comparison.to_latex().splitlines()
    assert (lines[1], lines[3], lines[-2]) == (r"\toprule", r"\midrule", r"\bottomrule")
    assert lines[4].startswith(
        r"{[}\textless{}b\textgreater{}\&\textbackslash{}input\{x\}\%\$\_\textbackslash{}u202e & "
    )
    assert {line.count(" & ") + 1 for line in lines[4:6]} == {len(lines[0]) - 17}
    assert (
        latex_text("a--b^^5c~#") == r"a-{}-b" + r"\textasciicircum{}" * 2 + r"5c\textasciitilde{}\#"
    )


def test_an_evaluation_breaks_down_its_own_split(lists):
    by = evaluate("probes.csv", preset="eigenface", protocol=Protocol(per_person=1)).by("light")
    assert sum(subset.probes for subset in by.values()) == 14
