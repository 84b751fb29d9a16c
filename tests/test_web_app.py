"""The app of docs/guides/web-app.md, as the page shows it."""

import io
import re
from pathlib import Path

import pytest
from PIL import Image

from hsgcore import Gallery
from hsgcore.synthetic import synthetic_faces

PAGE = Path(__file__).parents[1] / "docs" / "guides" / "web-app.md"
IMAGES, IDENTITIES = synthetic_faces(12, 5)


@pytest.fixture
def client(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Gallery.open("staff.hsg", create=True, preset="fast") as gallery:
        gallery.enroll(IMAGES, IDENTITIES)
    Image.fromarray(IMAGES[0]).save("face.png")
    module = {"__name__": "app"}
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.S)[1], module)
    with module["gallery"]:
        yield module["app"].test_client()


def upload(client, content, name="photo.jpg", **options):
    return client.post("/identify", data={"photo": (io.BytesIO(content), name)}, **options)


def test_an_upload_is_answered_with_no_more_than_its_name_and_box(client):
    photo = Path("face.png").read_bytes()
    assert upload(client, photo).json == [{"identity": IDENTITIES[0], "box": None}]
    assert upload(client, photo, headers={"Host": "elsewhere.test"}).status_code == 400


def test_bad_uploads_are_refused(client):
    for content in (b"", b"face.png\n", Path("face.png").read_bytes()[:200]):
        response = upload(client, content, name="face.png")
        assert (response.status_code, list(response.json)) == (422, ["error"])
    assert upload(client, bytes(10 * 2**20)).status_code == 413
    assert client.post("/identify", data={"photo": "face.png"}).status_code == 400
