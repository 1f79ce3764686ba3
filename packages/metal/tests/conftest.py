import pytest

from prelit_metal.backend import MetalBackend
from prelit_test_support.gpus import metal_stand_in


@pytest.fixture
def mac(monkeypatch):
    """Make this machine a Mac with one new GPU, and return the list of its GPUs."""
    metal_stand_in.install(monkeypatch)
    monkeypatch.setattr(metal_stand_in, "devices", [metal_stand_in.Device()])
    return metal_stand_in.devices


@pytest.fixture
def gpu(mac):
    return MetalBackend()
