import os
import pickle
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from hsgcore.errors import InputError, UnusableImage
from hsgcore.sources import read_source

ROWS = [("a/1.png", "007"), ("a/2.png", "007"), ("b/1", "123456789012345678")]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(*paths):
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (6, 8), 90).save(path, "PNG")


def listed(source):
    return [(sample.path, sample.identity) for sample in source.samples]


def from_list(text, **options):
    save(*(path for path, _ in ROWS))
    Path("list.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return read_source("list.csv", **options)


def rows(pattern):
    return "".join(pattern.format(*row) for row in ROWS)


def test_a_folder_per_identity_in_natural_order_with_strays_counted():
    save("f/s10/1.png", "f/s2/10.png", "f/s2/2.png", "f/s2/old/face.sad")
    save("f/__MACOSX/s2/._2.png", "f/s2/._2.png", "f/s2/P00_Ambient.pgm", "f/s2/3.pgm.bad")
    for stray in ("README", ".DS_Store", "s2/Thumbs.db", "s2/WS_FTP.LOG", "s2/P00.info"):
        Path("f", stray).write_text("BMW owners, P1 to P6")
    source = read_source("f")
    assert listed(source) == [
        ("f/s2/2.png", "s2"),
        ("f/s2/10.png", "s2"),
        ("f/s2/old/face.sad", "s2"),
        ("f/s10/1.png", "s10"),
    ]
    assert source.skipped == 9
    assert pickle.loads(pickle.dumps(source.samples[0])).load().shape == (8, 6)


def test_a_broken_picture_is_a_sample_and_not_a_stray():
    save("f/a/1.png")
    Path("f/a/2.jpg").touch()
    Path("f/a/3.jpg").symlink_to("gone")
    os.mkfifo("f/a/4.jpg")
    broken = read_source("f").samples[1:]
    for sample, cause in zip(broken, ["empty", "no such file", "not an ordinary"], strict=True):
        with pytest.raises(UnusableImage, match=cause):
            sample.load()


def test_links_are_followed_but_not_in_circles():
    save("elsewhere/1.png", "f/b/1.png")
    Path("f/a").symlink_to("../elsewhere")
    Path("f/b/up").symlink_to("..")
    assert listed(read_source("f")) == [("f/a/1.png", "a"), ("f/b/1.png", "b")]


def test_loose_images_need_an_identity_or_no_labels():
    save("f/a/1.png", "f/loose.png")
    for location in ("f", "f/loose.png"):
        with pytest.raises(InputError, match=r"f/loose\.png.*identity='NAME'"):
            read_source(location)
    assert listed(read_source("f", labelled=False)) == [("f/a/1.png", "a"), ("f/loose.png", None)]
    assert [each.identity for each in read_source("f", identity=" Bo ").samples] == ["Bo", "Bo"]


def test_names_are_composed_whatever_the_file_system_holds():
    decomposed = unicodedata.normalize("NFD", "José 한")
    save(f"f/{decomposed}/1.png")
    assert read_source("f").samples[0].identity == "José 한"
    [sample] = from_list(f"f/José 한/1.png,{decomposed}").samples
    assert (sample.identity, sample.load().shape) == ("José 한", (8, 6))


def test_missing_and_empty_sources():
    os.mkdir("empty")
    for location, cause in (("gone", "no such file"), ("empty", "holds no images")):
        with pytest.raises(InputError, match=cause):
            read_source(location)


@pytest.mark.parametrize("delimiter", [",", ";", "\t", ", "])
@pytest.mark.parametrize(
    "top",
    [
        "",
        "path|identity\n",
        "\ufeffFile Name|Label\n",
        "Datei|Wer\n",
        "Staff photos 01/02/2024\n\npath|identity\n",
        "Staff photos 01/02/2024\n",
        "Staff|\n|\n",
        "# made by hand, from a/\n",
    ],
)
@pytest.mark.parametrize("row", ["{}|{}\n", '"{}"|"{}"\r\n\r\n', "./{}|{}||\r"])
def test_lists_as_people_save_them(delimiter, top, row):
    assert listed(from_list((top + rows(row)).replace("|", delimiter))) == ROWS


@pytest.mark.parametrize(
    "text",
    [
        rows("{1},{0}\n"),
        rows("{},{}\n").replace("/", "\\"),
        "id,identity,note,path\n" + rows("5,{1},n/a,{0}\n"),
        "sep=;\n" + rows("{};{}\n"),
    ],
)
def test_other_layouts(text):
    assert listed(from_list(text)) == ROWS


def test_a_name_may_hold_another_delimiter():
    assert listed(from_list("a/1.png;Doe, Jo\n")) == [("a/1.png", "Doe, Jo")]


def test_paths_are_relative_to_the_list_even_through_a_link():
    save("real/a/1.png")
    os.mkdir("real/lists")
    Path("real/lists/l.csv").write_text("../a/1.png,x")
    Path("link").symlink_to("real/lists")
    assert read_source("link/l.csv").samples[0].load().dtype == np.uint8


@pytest.mark.parametrize("missing", ["a/gone.png", "a/gone", "gone"])
def test_a_missing_file_is_named_with_its_line_even_in_the_first_row(missing):
    source = from_list(f"\n{missing},007\n" + rows("{},{}\n"))
    with pytest.raises(UnusableImage, match=r"no such file \(list\.csv, line 2\)"):
        source.samples[0].load()


def test_bare_paths_serve_where_no_labels_are_needed():
    assert listed(from_list("path\n" + rows("{}\n"), labelled=False)) == [
        (path, None) for path, _ in ROWS
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a/1.png,x\na/2.png,\n", "line 2 has no identity"),
        ("a/1.png x\n", "line 1 has no identity"),
        ("a/1.png,x\n,y\n", "line 2 has no path"),
        ("a/1.png,x\na/2.png,Doe, Jo\n", "line 2 has 3 columns"),
        ("a/1.png,x,y\n", "add a header"),
        ('a/1.png,"x\na/2.png,y\n', "line 1: a quoted value"),
        ("a/1.png,1.23457E+17\n", "rounded"),
        ("a/1.png,José".encode("cp1252"), "UTF-8"),
        ("a/1.png,x".encode("utf-16"), "UTF-8"),
        ("path,identity\n", "no images"),
        ("Dear diary\n", "no images"),
        ("", "no images"),
    ],
)
def test_an_unclear_list_is_refused_with_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        from_list(text)


def test_one_identity_cannot_swallow_a_list_of_several():
    with pytest.raises(InputError, match="several people"):
        from_list(rows("{},{}\n"), identity="Bo")


def test_an_archives_extra_level_is_not_taken_for_one_person(tmp_path):
    for person in ("Ada", "Grace"):
        (tmp_path / "faces" / person).mkdir(parents=True)
        Image.new("L", (8, 8)).save(tmp_path / "faces" / person / "1.png")
    with pytest.raises(InputError, match="give that folder"):
        read_source(tmp_path)
    assert len(read_source(tmp_path, identity="Ada").samples) == 2
    assert [s.identity for s in read_source(tmp_path / "faces").samples] == ["Ada", "Grace"]


def test_further_columns_are_kept_by_heading():
    source = from_list("light;path;identity;note\n" + rows("2;{};{};\n"))
    assert source.samples[0].columns == {"light": "2", "note": ""}
    assert from_list(rows("{},{}\n")).samples[0].columns == {}


def test_folders_nested_absurdly_deep_are_refused():
    Path("f", *["a"] * 102).mkdir(parents=True)
    with pytest.raises(InputError, match="limit of 100 levels"):
        read_source("f")
