"""The CUDA back-end."""

from __future__ import annotations

from typing import TYPE_CHECKING

from prelit.device.backend import DeviceBackend
from prelit_compiler.targets.gpu.ptx.architectures import CAPABILITIES
from prelit_cuda.api import Driver
from prelit_cuda.device import CUDADevice

if TYPE_CHECKING:
    from prelit_compiler.targets.interface import Target


class CUDABackend(DeviceBackend):
    """Its devices are numbered as CUDA numbers them."""

    name = "cuda"
    package = "prelit_cuda"
    default_variant = f"sm_{CAPABILITIES[0]}"

    def find_devices(self) -> list[CUDADevice]:
        driver = Driver()
        return [CUDADevice(driver, ordinal) for ordinal in range(driver.ask("cuDeviceGetCount"))]

    @staticmethod
    def make_target(variant: str | None) -> Target:
        from prelit_compiler.targets.gpu.ptx.target import PTXTarget

        return PTXTarget(variant)
