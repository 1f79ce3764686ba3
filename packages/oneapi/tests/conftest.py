import pytest

import prelit
from prelit_test_support.gpus import level_zero


@pytest.fixture(scope="session")
def gpus():
    """The test driver's usable devices: one with float64, and an old one without."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in level_zero.environment().items():
            patch.setenv(name, value)
        return prelit.backend("oneapi"), prelit.backend("oneapi:1")
