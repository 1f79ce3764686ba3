"""Level Zero without a GPU: the real loader and its validation layer, on level_zero_driver.c."""

import atexit
import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

from prelit_test_support import tools


@functools.cache
def build_driver():
    compiler, runtime = tools.find("cc"), tools.find("intel-opencl")
    headers = [f"-I{tools.find(name).parent.parent}" for name in ("ze_api.h", "cl.h")]
    folder = tempfile.mkdtemp(prefix="prelit-level-zero-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    driver, source = Path(folder, "driver.so"), Path(__file__).with_name("level_zero_driver.c")
    options = ["-shared", "-fPIC", "-Wall", "-Werror", f"-Wl,-rpath,{runtime.parent}"]
    subprocess.run([compiler, *options, *headers, source, runtime, "-o", driver], check=True)
    return driver


def environment():
    """The variables under which the back-end "oneapi" works. The loader reads them once."""
    # Not ZE_ENABLE_HANDLE_LIFETIME: that check takes every immediate command list for closed.
    return {
        "PRELIT_ONEAPI_LIBRARY": str(tools.find("level-zero")),
        "ZE_ENABLE_ALT_DRIVERS": str(build_driver()),
        "ZE_ENABLE_VALIDATION_LAYER": "1",
        "ZE_ENABLE_PARAMETER_VALIDATION": "1",
    }
