"""Which compiler this is: the files that can change a back-end's code, and their identity."""

from __future__ import annotations

from functools import cache

from prelit_cache import IMPORTED_AT
from prelit_cache.keys.identity import Metadata, package_folder, survey

_COMPILER_PACKAGES = "prelit_llvm", "prelit_cache", "prelit_abi", "prelit_compiler"


def compiler_paths(backend_package: str) -> dict[str, str]:
    """The files and folders that can change a back-end's code, by the names of their modules."""
    names = *_COMPILER_PACKAGES, backend_package, __package__
    paths = {name: package_folder(name) for name in names}
    return paths | {"llvmlite._version": f"{package_folder('llvmlite')}/_version.py"}


def unused_marker(backend_package: str) -> str:
    """A file of this name takes its folder out of the identity, to spare a start its scan.

    The file moves with its folder, and without it the identity merely covers more than it must.
    """
    return f"unused-by-{backend_package}.txt"


class Installation:
    """Where a back-end's compiler lies. Its files are looked at when they are first asked for."""

    def __init__(self, backend_package: str) -> None:
        self.package = backend_package
        self.paths = compiler_paths(backend_package)
        #: The identity of a provenance whose stamp has held, and with it all that is imported.
        self.stamped_identity = ""
        self._survey: tuple[str | None, list[Metadata]] | None = None

    @property
    def identity(self) -> str:
        """It is empty if the compiler was upgraded under this process, which stores nothing."""
        identity, _ = self._surveyed()
        return identity or ""

    @property
    def files(self) -> list[Metadata]:
        """Those that the identity covers, as they were then. One identity has one order of them."""
        _, files = self._surveyed()
        return files

    def _surveyed(self) -> tuple[str | None, list[Metadata]]:
        if self._survey is None:
            paths, marker = list(self.paths.values()), unused_marker(self.package)
            self._survey = survey(paths, marker, IMPORTED_AT)
            # An installer's new link to a file counts as a change, though the content stays.
            if self.stamped_identity and not self._survey[0]:
                identity, files = survey(paths, marker)
                if identity == self.stamped_identity:
                    self._survey = identity, files
        return self._survey


@cache
def installation(backend_package: str) -> Installation:
    """The compiler as this process first found it."""
    return Installation(backend_package)


def compiler_identity(backend_package: str) -> str:
    return installation(backend_package).identity
