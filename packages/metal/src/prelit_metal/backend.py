"""The Metal back-end."""

from __future__ import annotations

import platform
from collections.abc import Sequence
from typing import TYPE_CHECKING

from prelit.backends import BackendUnavailable
from prelit.device.backend import DeviceBackend

if TYPE_CHECKING:
    from prelit.device.interface import Device
    from prelit_compiler.targets.interface import Target

_OLDEST_MACOS = 14


class MetalBackend(DeviceBackend):
    name = "metal"
    package = "prelit_metal"

    def find_devices(self) -> Sequence[Device]:
        release = platform.mac_ver()[0]
        if not release:
            raise BackendUnavailable("Metal needs macOS; here you can only compile for 'metal'")
        # A Python that was built for an old system sees every recent one as 10.16.
        if int(release.partition(".")[0]) < _OLDEST_MACOS and release != "10.16":
            raise BackendUnavailable(f"Metal needs macOS {_OLDEST_MACOS} or later, not {release}")
        try:
            from prelit_metal.device import all_devices
        except ImportError as error:
            raise BackendUnavailable(
                f"Metal needs pyobjc-framework-Metal and pyobjc-framework-libdispatch: {error}"
            ) from error
        return all_devices(release)

    @staticmethod
    def make_target(variant: str | None) -> Target:
        from prelit_compiler.targets.gpu.air.target import AIRTarget

        return AIRTarget(variant)
