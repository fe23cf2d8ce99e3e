"""These tests call the C API as the oracle tests do, with no binding in between."""

import sys
from pathlib import Path

import numpy as np
import pytest

sys.path.append(str(Path(__file__).parents[2] / "oracle"))


@pytest.fixture
def tb():
    from library import PATH, Library

    library = Library(PATH)
    live = library.LiveHandleCount()
    yield library
    library.release_all()
    assert library.LiveHandleCount() == live


@pytest.fixture
def rng():
    return np.random.default_rng(0)
