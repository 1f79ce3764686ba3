"""A hatchling build hook that puts package images into a wheel.

[tool.hatch.build.targets.wheel.hooks.prelit]
packages = ["src/library"]
"""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.plugin import hookimpl

_OWN_OPTIONS = ("packages", "targets", "from", "numba", "signatures")
_HATCH_OPTIONS = (
    "dependencies",
    "enable-by-default",
    "require-runtime-dependencies",
    "require-runtime-features",
)


class PrecompileHook(BuildHookInterface[Any]):
    PLUGIN_NAME = "prelit"

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # An editable install's code keeps changing, so an image would soon be out of date.
        if self.target_name != "wheel" or version == "editable":
            return
        # Not at the top: hatchling imports every hook that is installed.
        from prelit.precompiling import precompile
        from prelit.precompiling.protocol import PrecompileError

        for option in self.config.keys() - {*_OWN_OPTIONS, *_HATCH_OPTIONS}:
            known = ", ".join(_OWN_OPTIONS)
            raise ValueError(f"the prelit hook has no option {option!r}; it takes {known}")
        packages = self._strings("packages") or self.build_config.packages
        if not packages:
            raise ValueError("the prelit hook needs `packages`, the folders to precompile")
        command = self.config.get("from", "")
        if not isinstance(command, str):
            raise TypeError("the prelit hook's `from` must be a string")
        for folder in packages:
            # The folder's place in the wheel gives the package's name: `src/a/b` may be `a.b`.
            name = Path(self.build_config.get_distribution_path(str(Path(folder)))).parts
            # Without the folder, the name might lead to an installed copy of the package.
            if not name or not Path(self.root, folder).is_dir():
                raise ValueError(
                    f"the prelit hook's `packages` are folders; {folder!r} is no package's"
                )
            try:
                outcome = precompile(
                    ".".join(name),
                    self._strings("targets"),
                    shlex.split(command),
                    on_report=lambda record: self.app.display_info(str(record)),
                    root=Path(self.root, folder).parents[len(name) - 1],
                    drop_in=self._switch("numba"),
                    signatures=self._switch("signatures") is not False,
                )
            except PrecompileError as error:
                raise SystemExit(f"prelit precompile: {error}") from None
            # An artifact is packed even if git ignores it.
            build_data["artifacts"].append("/" + outcome.path.relative_to(self.root).as_posix())

    def _switch(self, option: str) -> bool | None:
        value = self.config.get(option)
        if value is not None and not isinstance(value, bool):
            raise TypeError(f"the prelit hook's `{option}` must be true or false")
        return value

    def _strings(self, option: str) -> list[str]:
        value = self.config.get(option, [])
        if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
            raise TypeError(f"the prelit hook's `{option}` must be a list of strings")
        return value


@hookimpl
def hatch_register_build_hook() -> type[PrecompileHook]:
    return PrecompileHook
