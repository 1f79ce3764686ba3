"""Prepare a script to start from a package image, without writing into the user's folders."""

from __future__ import annotations

import shlex
import sys
from dataclasses import replace
from typing import NamedTuple

from prelit_harness.measure.phases import timed_launch
from prelit_harness.measure.sandbox import Sandbox
from prelit_harness.probes.stacks import PRELIT
from prelit_harness.runs import Event, Script

_RUN_COMMAND = "from prelit_harness.cli.main import main\nraise SystemExit(main())\n"


class ImageStart(NamedTuple):
    script: Script
    #: The packages whose own images the script uses. Without any, it has a temporary image.
    shipped_by: tuple[str, ...]


def without_images(script: Script) -> Script:
    return replace(script, images=False)


def prepare_image_start(sandbox: Sandbox, script: Script) -> ImageStart | None:
    """Use the images of the packages that the script imports, as its users will.

    If there are none, make an image from the script. Return None if it has nothing to put in one.
    """
    if script.stack != PRELIT:
        return None
    script = replace(script, images=True)
    run = sandbox.run(script, sandbox.new_folder())
    if timed_launch(run) is None:
        return None
    if run.images:
        return ImageStart(script, run.images)
    targets = {event.target for event in run.events if _is_prelit_compile(event)}
    if not targets:
        return None

    package = sandbox.new_folder() / "_measured_image"
    package.mkdir()
    (package / "__init__.py").touch()
    python = [sys.executable, "--"] if script.is_file else [sys.executable]
    command = shlex.join([*python, str(script.path), *script.arguments])
    target_options = [f"--target={target}" for target in targets]
    arguments = "precompile", str(package), f"--from={command}", "--no-numba", *target_options
    # The command cannot remove its temporary files if it is killed, so they go in the sandbox.
    environment = (*script.environment, ("TMPDIR", str(sandbox.new_folder())))
    precompiler = replace(
        sandbox.write_script(_RUN_COMMAND), arguments=arguments, environment=environment
    )
    sandbox.run_internal(precompiler, f"making a package image from {script.name}")
    return ImageStart(replace(script, images=package), ())


def _is_prelit_compile(event: Event) -> bool:
    return event.stack == PRELIT.name and event.kind == "compiled" and bool(event.target)
