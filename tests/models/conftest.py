import pytest

from tcore.models import MODELS


@pytest.fixture(autouse=True)
def restore_registry():
    original = dict(MODELS)
    yield
    MODELS.clear()
    MODELS.update(original)
