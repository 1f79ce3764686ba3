"""The oneAPI back-end."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

from prelit.backends import BackendUnavailable
from prelit.device.backend import DeviceBackend
from prelit.device.interface import DriverError
from prelit_oneapi import api
from prelit_oneapi.device import LevelZeroDevice

if TYPE_CHECKING:
    from prelit_compiler.targets.interface import Target

_LOADER = "ze_loader.dll" if sys.platform == "win32" else "libze_loader.so.1"


class OneAPIBackend(DeviceBackend):
    name = "oneapi"
    package = "prelit_oneapi"

    def find_devices(self) -> list[LevelZeroDevice]:
        loader = api.Loader(os.environ.get("PRELIT_ONEAPI_LIBRARY") or _LOADER)
        try:
            loader.call("zeInit", api.ZE_INIT_FLAG_GPU_ONLY)
            devices = [
                LevelZeroDevice(loader, driver, handle)
                for driver in loader.ask_for_all("zeDriverGet")
                for handle in loader.ask_for_all("zeDeviceGet", driver)
            ]
        except DriverError as error:
            on_linux = "compute runtime, and permission to open /dev/dri"
            needs = "graphics driver" if sys.platform == "win32" else on_linux
            raise BackendUnavailable(
                f"Level Zero finds no driver with a GPU ({error}); it needs Intel's {needs}"
            ) from None
        return sorted(devices, key=lambda device: device.is_integrated)

    @staticmethod
    def make_target(variant: str | None) -> Target:
        from prelit_compiler.targets.gpu.spirv.target import SPIRVTarget

        return SPIRVTarget("oneapi", variant)
