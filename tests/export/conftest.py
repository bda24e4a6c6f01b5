import pytest

from tests.export.helpers import town, write


@pytest.fixture(scope="module")
def tile(tmp_path_factory):
    return write(tmp_path_factory.mktemp("tile") / "tile.cityseg.las", *town())
