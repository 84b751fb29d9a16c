import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from hsgcore.errors import InputError, UnusableImage
from hsgcore.sources import array_source, read_source, sources_of, stored_path
from hsgcore.synthetic import synthetic_faces

IMAGES = synthetic_faces(2, 1, size=32)[0]


@pytest.fixture(autouse=True)
def _two_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, image in enumerate(IMAGES):
        Image.fromarray(image).save(f"{number}.png")


def samples(given, identities=None, labelled=False):
    sources = sources_of(given, identities, labelled=labelled, vectors=False)
    return [sample for source in sources for sample in source.samples]


FORMS = {
    "path": str,
    "bytes": Path.read_bytes,
    "bytearray": lambda path: bytearray(path.read_bytes()),
    "buffer": lambda path: io.BytesIO(path.read_bytes()),
    "pillow": lambda path: Image.open(io.BytesIO(path.read_bytes())),
    "array": lambda path: IMAGES[int(path.stem)],
    "source": lambda path: read_source(path, labelled=False),
}


@pytest.mark.parametrize("first", FORMS)
@pytest.mark.parametrize("second", FORMS)
def test_every_form_of_image_works_alone_and_mixed(first, second):
    (alone,) = samples(FORMS[first](Path("0.png")), "Ada", labelled=True)
    np.testing.assert_array_equal(alone.load(), IMAGES[0])
    both = iter([FORMS[first](Path("0.png")), FORMS[second](Path("1.png"))])
    found = samples(both, iter(["Ada", 7]), labelled=True)
    np.testing.assert_array_equal([sample.load() for sample in found], IMAGES)
    assert [sample.identity for sample in (alone, *found)] == ["Ada", "Ada", "7"]


def test_any_iterable_of_paths_is_one_source():
    for paths in (Path().glob("*.png"), {"0.png", "1.png"}, np.array(["0.png", "1.png"])):
        (source,) = sources_of(paths, labelled=False)
        assert sorted(sample.path for sample in source.samples) == ["0.png", "1.png"]


def test_open_files_keep_their_names_and_stay_open(tmp_path):
    Path("list.csv").write_text("0.png,Ada\n1.png,Bo\n")
    with open("0.png", "rb") as image, open("list.csv", "rb") as listing:
        image.read()
        found = samples([image, listing, b"x"])
        assert not image.closed
    assert [sample.identity for sample in found] == [None, "Ada", "Bo", None]
    assert [stored_path(found[0]), stored_path(found[3])] == [str(tmp_path / "0.png"), "bytes#2"]


def test_an_uploads_name_is_never_opened():
    upload = io.BytesIO(b"not an image")
    upload.name = "0.png"
    with pytest.raises(UnusableImage, match="not a JPEG"):
        samples(upload)[0].load()


def test_a_source_takes_the_identities_given():
    source = array_source(IMAGES)
    assert [sample.identity for sample in samples(source, "Ada")] == ["Ada", "Ada"]
    assert [sample.identity for sample in samples(source, ["Ada", "Bo"])] == ["Ada", "Bo"]


@pytest.mark.parametrize(
    ("given", "identities", "cause"),
    [
        (array_source(IMAGES), None, "carries no names"),
        (array_source(IMAGES, ["Ada", "Bo"]), "Cy", "several people"),
        (b"x", None, "carries no names"),
        (["0.png", "1.png"], ["Ada"], "1 identities"),
        (iter([]), "Ada", "no images"),
        (io.StringIO("x"), "Ada", "binary mode"),
        ({"Ada": "0.png"}, None, "mapping"),
        (None, "Ada", "expected arrays"),
    ],
)
def test_mistakes_are_explained(given, identities, cause):
    with pytest.raises(InputError, match=cause):
        samples(given, identities, labelled=True)
