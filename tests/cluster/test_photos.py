import numpy as np
import pytest

from hsgcore import Gallery, HsgError
from tests.photos import lfw_photo

PEOPLE = ["Tiger_Woods", "Meryl_Streep", "Bill_Gates"]


def test_workers_read_photos_with_their_own_models(shared, models, processes, connection, tmp_path):
    probes = [np.rot90(lfw_photo(shared, name, 5), turns) for turns, name in enumerate(PEOPLE)]
    with Gallery.open(tmp_path / "g.hsg", create=True, preset="photo") as gallery:
        gallery.enroll([lfw_photo(shared, name) for name in PEOPLE], PEOPLE)
        expected = gallery.identify(probes)

    def on_a_worker(folder):
        worker = processes.add_worker(environment={"HSG_MODELS": str(folder)})
        processes.settle(connection)
        try:
            with Gallery.open(tmp_path / "g.hsg", client=connection) as gallery:
                return gallery.identify(probes)
        finally:
            processes.kill(worker)

    found = on_a_worker(models)
    assert {match.identity for match in found} >= set(PEOPLE)
    assert [(m.identity, m.box) for m in found] == [(m.identity, m.box) for m in expected]
    np.testing.assert_allclose([m.score for m in found], [m.score for m in expected], atol=1e-5)
    with pytest.raises(HsgError, match="hsg models fetch"):
        on_a_worker(tmp_path)
