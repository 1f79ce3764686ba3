import subprocess
from functools import cache

import pytest

from prelit_opencl.backend import OpenCLBackend
from prelit_test_support import tools


@cache
def _backend(runtime):
    """Its device builds only what spirv-val accepts."""
    backend, validator = OpenCLBackend(library=tools.find(runtime)), tools.find("spirv-val")
    build = backend.queue.device.build

    def validate_and_build(code):
        command = [validator, "--target-env", "spv1.2", "-"]
        result = subprocess.run(command, input=code, capture_output=True)
        assert result.returncode == 0, result.stderr.decode()
        return build(code)

    backend.queue.device.build = validate_and_build
    return backend


@pytest.fixture(scope="session")
def on_runtime():
    """Return the back-end of "pocl" or "intel-opencl"."""
    return _backend


@pytest.fixture
def gpu():
    return _backend("intel-opencl")
