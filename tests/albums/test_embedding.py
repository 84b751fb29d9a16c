import numpy as np
from PIL import Image

from hsgcore import Gallery, embed_faces
from hsgcore.synthetic import synthetic_faces
from tests.gallery.samples import COSINE, write_folders
from tests.photos import lfw_photo

IMAGES, IDENTITIES = synthetic_faces(4, 3)


def test_the_vectors_are_the_extractors_and_the_file_is_a_source(tmp_path):
    folder = write_folders(tmp_path / "faces", IMAGES, IDENTITIES)
    embed_faces(folder, **COSINE).save(tmp_path / "faces.npz")
    with np.load(tmp_path / "faces.npz") as saved:
        np.testing.assert_allclose(saved["vectors"], IMAGES.reshape(12, -1) / 255, atol=1e-6)
        assert saved["identities"].tolist() == list(IDENTITIES)
        assert saved["boxes"].tolist() == [[-1] * 4] * 12
    with Gallery.open(tmp_path / "g.hsg", create=True, **COSINE) as gallery:
        gallery.enroll(tmp_path / "faces.npz")
        best = gallery.identify(tmp_path / "faces.npz")[0].candidates[0]
    assert (best.identity, best.image) == (IDENTITIES[0], str(folder / IDENTITIES[0] / "0.png"))


def test_a_vector_depends_on_its_image_alone_and_unlabelled_faces_have_no_identities():
    everyone, alone = embed_faces(IMAGES), embed_faces(IMAGES[:1])
    np.testing.assert_allclose(everyone.vectors[:1], alone.vectors, atol=1e-5)
    assert set(everyone.to_dict()) == {"vectors", "paths", "boxes"}


def test_a_label_names_only_the_main_face(tmp_path, shared, models):
    photos = [lfw_photo(shared, name) for name in ("Lucy_Liu", "Mike_Krzyzewski", "Lucy_Liu")]
    (tmp_path / "Ben").mkdir()
    Image.fromarray(np.hstack(photos)).save(tmp_path / "Ben" / "group.png")
    labelled, unlabelled = embed_faces(tmp_path), embed_faces(tmp_path / "Ben")
    assert (labelled.identities.tolist(), labelled.boxes[0, 0] // 250) == (["Ben"], 1)
    assert (unlabelled.identities, unlabelled.vectors.shape) == (None, (3, 128))
    assert embed_faces(tmp_path, every_face=True).identities.tolist() == ["Ben", "", ""]
    mixed = embed_faces([tmp_path, tmp_path / "Ben" / "group.png"])
    assert mixed.identities.tolist() == ["Ben", "", "", ""]
