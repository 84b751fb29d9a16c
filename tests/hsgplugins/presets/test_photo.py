import pytest

from hsgcore.conformance import assert_conforms


@pytest.mark.parametrize("name", ["yunet", "resnet", "photo"])
def test_the_pretrained_plugins_conform(models, name):
    assert_conforms(name)
