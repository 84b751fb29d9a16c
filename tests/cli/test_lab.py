"""`hsg evaluate`, `hsg compare` and `hsg cache`."""

import csv
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.lab import hsg, write_folder

FLAT = ("--preset", "eigenface")
TWO = (*FLAT, "--preset", "paper", "--group-size", 6)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HSG_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return write_folder(tmp_path / "faces")


def write_list(path, rows):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([("path", "identity"), *rows])


def test_evaluate_prints_the_fixed_keys_and_keeps_no_cache(tmp_path):
    run = hsg("evaluate", "faces", "--preset", "paper", "--group-size", 6, "--keep", 2, "--json")
    result = run.json
    assert run.status == 0
    assert (result["gallery"], result["probes"], result["levels"]) == (18, 18, [3, 1])
    assert (result["rank1"], result["cmc"][-1]) == (result["cmc"][0], 1)
    assert result["recipe"]["keep"] == 2
    assert not (tmp_path / "cache").exists()


def test_evaluate_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "hsgcore", "evaluate", "faces", *FLAT]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip().split(".")[0] for line in result.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"sklearn", "matplotlib", "jinja2", "distributed"}
    assert all(words in result.stdout for words in ("Rank 1", "95% interval", "Repeat"))


def test_unusable_probes_are_named_and_missed_and_strangers_are_apart(folder):
    clean = hsg("evaluate", "faces", *FLAT, "--json").json
    (folder / "notes.txt").write_text("stray")
    write_folder(folder.parent / "asked", people=7, each=3)
    before = hsg("evaluate", "faces", "--probes", "asked", *FLAT, "--json")
    assert (before.status, before.json["strangers"]) == (0, 3)
    assert "Skipped 1 stray file" in before.err
    assert hsg("evaluate", "faces", *FLAT, "--json").json["cmc"] == clean["cmc"]

    (folder.parent / "asked" / "synthetic-0001" / "cut.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    after = hsg("evaluate", "faces", "--probes", "asked", *FLAT, "--json")
    known = before.json["probes"] - 3
    assert (after.status, after.json["probes"]) == (3, known + 4)
    assert after.json["rank1"] == pytest.approx(before.json["rank1"] * known / (known + 1))
    assert "cut.png" in after.err
    assert "cut.png" in after.json["unusable"][0]["path"]


def test_the_same_image_under_another_name_and_format_is_no_probe(folder):
    shutil.copytree(folder, "asked", ignore=shutil.ignore_patterns("[1-5].png"))
    for path in folder.glob("*/0.png"):
        path.unlink()
    before = hsg("evaluate", "faces", "--probes", "asked", *FLAT, "--json").json
    Image.open(folder / "synthetic-0002" / "3.png").save("asked/synthetic-0004/copy.bmp")
    run = hsg("evaluate", "faces", "--probes", "asked", *FLAT, "--json")
    assert (run.status, run.json["probes"], run.json["cmc"]) == (0, 6, before["cmc"])
    (pair,) = run.json["duplicates"]
    assert (pair["probe"][-8:], pair["gallery"][-5:]) == ("copy.bmp", "3.png")
    assert "copy.bmp is the same image as" in run.err


@pytest.mark.parametrize("preset", ["default", "eigenface"])
def test_altered_copies_among_the_probes_are_reported(shared, preset):
    people = sorted((shared / "data" / "orl").glob("s*"))[:12]
    files = {number: [(p / f"{number}.pgm", p.name) for p in people] for number in range(1, 6)}
    write_list("gallery.csv", files[1] + files[2] + files[3])
    Image.open(people[0] / "1.pgm").resize((69, 84)).save("smaller.png")
    Image.open(people[1] / "2.pgm").save("again.jpg", quality=75)
    copies = [("smaller.png", people[0].name), ("again.jpg", people[1].name)]
    write_list("probes.csv", files[4] + files[5] + copies)
    run = hsg("evaluate", "gallery.csv", "--probes", "probes.csv", "--preset", preset, "--json")
    assert run.json["near_duplicates"] == [
        {"probe": "smaller.png", "gallery": str(people[0] / "1.pgm")},
        {"probe": "again.jpg", "gallery": str(people[1] / "2.pgm")},
    ]
    assert (run.status, run.json["probes"]) == (0, 26)
    assert "again.jpg looks like a resized or recompressed copy of" in run.err


def test_pixels_overrule_a_suspicion_of_copying(monkeypatch):
    def suspecting_all(gallery, probes, answers, leniency):
        return answers.images[:, 0]

    monkeypatch.setattr("hsgcore.evaluation.answering.near_duplicates", suspecting_all)
    shutil.copytree("faces", "asked", ignore=shutil.ignore_patterns("[1-5].png"))
    for path in Path("faces").glob("*/0.png"):
        path.unlink()
    Image.open("faces/synthetic-0002/3.png").save("asked/synthetic-0002/copy.jpg", quality=95)
    found = hsg("evaluate", "faces", "--probes", "asked", *FLAT, "--json").json["near_duplicates"]
    assert [Path(pair["probe"]).name for pair in found] == ["copy.jpg"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--probes", "faces"], 1, "also in the gallery"),
        (["--probes", "others.csv"], 1, "no probe's identity is enrolled"),
        (["--probes", "others.csv", "--csv", "./others.csv"], 2, "already an input"),
        (["--report", "faces/synthetic-0000/0.png"], 2, ".html"),
        (["--csv", "nowhere/results.csv"], 1, "folder does not exist"),
        (["--plots", "others.csv"], 1, "needs a folder"),
        (["--per-person", 6], 1, "no probes are left"),
        (["--fraction", 50], 2, "between 0 and 1"),
        (["--grid", "keep"], 2, "KEY=A,B,C"),
        (["--grid", "keep=1,2", "--keep", 3], 2, "both set and varied"),
        (["--experiment", "paper-orll"], 2, "Did you mean 'paper-orl'"),
        (["--experiment", "others.csv"], 2, "not valid TOML"),
    ],
)
def test_refusals_are_plain(arguments, status, message):
    write_list("others.csv", [("faces/synthetic-0000/0.png", "Ann")])
    run = hsg("compare", "faces", *FLAT, *arguments)
    assert (run.status, run.out) == (status, "")
    assert message in run.err


def test_compare_repeats_from_its_own_json(tmp_path):
    options = ("--grid", "keep=1,2", "--folds", 2, "--withhold", 1, "--sizes", "2,60%", "--seed", 4)
    first = hsg("compare", "faces", *TWO, *options, "--json", "--details")
    (tmp_path / "first.json").write_text(first.out)
    again = hsg("compare", "faces", "--experiment", "first.json", "--json", "--no-cache").json
    assert [each["name"] for each in again["results"]] == [
        "eigenface",
        *(f"paper keep={k}" for k in "12"),
    ]
    assert again["data"] == first.json["data"]
    for ours, theirs in zip(again["results"], first.json["results"], strict=True):
        for key in ("cmc", "eer", "intervals", "difference", "by_size", "pinned_recipe"):
            assert ours[key] == theirs[key]
        assert (len(theirs["identities"]), len(theirs["by_size"])) == (5, 2)
        assert theirs["open_set"]["false_accepts"][-1] == 1


def test_the_table_says_what_differs_and_the_cache_clears(tmp_path):
    write_folder(tmp_path / "more", people=12, each=20)
    (tmp_path / "blind.toml").write_text('extractors = ["pixels:size=1"]')
    arguments = ("compare", "more", "--preset", "whitened", "--recipe", "blind.toml")
    assert hsg(*arguments).out.count(" worse") == 1
    again = hsg(*arguments, "--baseline", "blind")
    assert again.out.count(" better") == 1
    assert "2 finished trials" in again.err
    assert str(tmp_path / "cache") in hsg("cache").out
    assert hsg("cache", "--clear").status == 0
    assert not list((tmp_path / "cache").iterdir())


def test_the_baseline_is_the_first_recipe_given(tmp_path):
    for name in ("mine", "yours"):
        (tmp_path / f"{name}.toml").write_text('preset = "whitened"')
    run = hsg("compare", "faces", "--recipe", "mine.toml", *FLAT, "--recipe=yours.toml", "--json")
    assert [each["name"] for each in run.json["results"]] == ["mine", "eigenface", "yours"]
    assert run.json["baseline"] == "mine"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *((name, None) for name in ("pipe", "pipe.toml", "pipe.json") if hasattr(os, "mkfifo")),
        ("deep.toml", "a = " + "[" * 5000),
        ("deep.json", "[" * 100_000),
        ("grid.toml", "[grid]\n" + "a." * 1500 + "b = [1]"),
        ("recipe.toml", "[[recipes]]\n" + "a." * 1500 + "b = 1"),
        ("protocol.toml", "[protocol]\nwithhold." + "a." * 1500 + "b = 1"),
        ("list.json", '{"experiment": []}'),
    ],
    ids=lambda value: str(value)[:13],
)
def test_a_pipe_or_an_absurd_experiment_is_refused(tmp_path, name, text):
    if text is None:
        os.mkfifo(name)
    else:
        (tmp_path / name).write_text(text)
    run = hsg("compare", "faces", "--experiment", name)
    assert run.status == 2
    assert len(run.err) < 200


def test_names_stay_text_in_csv_and_in_the_terminal(folder):
    names = ["=1+1", "+2", "-3", "@SUM(A1)", "a;=b", "\x1b[2Jx"]
    files = sorted(folder.glob("*/*.png"))
    write_list("named.csv", [(file, names[index // 6]) for index, file in enumerate(files)])
    (folder.parent / "=a.toml").write_text('preset = "eigenface"')
    outputs = ("--csv", "all.csv", "--identity-csv", "each.csv", "--details")
    run = hsg("evaluate", "named.csv", "--recipe", "=a.toml", *outputs)
    assert r"\x1b[2Jx" in run.out
    with open("each.csv") as each, open("all.csv") as whole:
        people, (row,) = list(csv.DictReader(each)), csv.DictReader(whole)
    assert {person["identity"] for person in people} == {
        *("'" + n for n in names[:4]),
        "a;=b",
        r"\x1b[2Jx",
    }
    assert (row["name"], row["gallery"]) == ("'=a", "18")
    assert "hsgcore/eigenface" in row["recipe"]
    assert float(row["rank1_low"]) < float(row["rank1"]) < float(row["rank1_high"])


def test_the_multi_pose_yale_layout_runs_the_papers_experiment(folder, tmp_path):
    for number, person in enumerate(sorted(folder.iterdir()), 11):
        subject = tmp_path / "ExtendedYaleB" / f"yaleB{number}"
        subject.mkdir(parents=True)
        for pose, file in enumerate(sorted(person.iterdir())):
            stem = f"yaleB{number}_P0{pose}"
            Image.open(file).resize((640, 480)).save(subject / f"{stem}A+005E-10.pgm")
            Image.new("L", (640, 480)).save(subject / f"{stem}_Ambient.pgm")
            (subject / f"{stem}.info").write_text(f"{stem}A+005E-10.pgm\n")
    options = ("--experiment", "paper-groupings", "--grid", "pixels.size=32x24", "--json")
    run = hsg("compare", "ExtendedYaleB", *options)
    assert (run.status, run.json["data"]["skipped"]) == (0, 72)
    assert [(each["gallery"], each["people"]) for each in run.json["results"]] == [(18, 6)] * 8


def test_files_are_saved_though_nobody_reads_the_table(tmp_path, monkeypatch):
    def closed(*arguments):
        raise BrokenPipeError

    monkeypatch.setattr("hsgcore.cli.tables.print_table", closed)
    hsg("evaluate", "faces", *FLAT, "--csv", "results.csv")
    assert "eigenface" in (tmp_path / "results.csv").read_text()
