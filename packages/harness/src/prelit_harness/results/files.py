"""Save and open results as JSON.

    file = {"format": "prelit-results", "version": 1, "kind": KIND, FIELDS}

FIELDS are those of the class in `KINDS`. A reader ignores fields that it does not know, so a new
one needs only a default. Any other change needs a new version, and a way to open the old one.
"""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from prelit_harness.errors import MeasurementError
from prelit_harness.output_files import write_whole
from prelit_harness.results import Result
from prelit_harness.results.explanation import Explanation
from prelit_harness.results.latency import Latency
from prelit_harness.results.matrix import Matrix
from prelit_harness.results.units import Count

FORMAT, VERSION = "prelit-results", 1
KINDS: dict[str, type[Result]] = {"latency": Latency, "orders": Matrix, "explain": Explanation}

_LARGEST_FILE = 256 * 2**20

_Shape = TypeVar("_Shape")


@dataclass(frozen=True)
class _Version:
    version: Count


@dataclass(frozen=True)
class _Kind:
    kind: str


def kind_of(result: Result) -> str:
    return next(kind for kind, cls in KINDS.items() if isinstance(result, cls))


def save_result(result: Result, path: str | Path) -> None:
    header = {"format": FORMAT, "version": VERSION, "kind": kind_of(result)}
    write_whole(Path(path), json.dumps(header | asdict(result), indent=1) + "\n")


def open_result(path: str | Path) -> Result:
    document = _read_json(path)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise MeasurementError(_foreign(path))
    # The version comes first, because a newer one may have changed everything else.
    version = _convert(document, _Version, path).version
    if version > VERSION:
        raise MeasurementError(
            f"{path} has format version {version}, and this prelit reads up to {VERSION}; "
            "upgrade prelit"
        )
    kind = _convert(document, _Kind, path).kind
    if kind not in KINDS:
        raise MeasurementError(f"{path} is damaged: kind is {kind!r}, not {' or '.join(KINDS)}")
    return _convert(document, KINDS[kind], path)


def _convert(document: dict[str, Any], shape: type[_Shape], path: str | Path) -> _Shape:
    try:
        return msgspec.convert(document, shape)
    except msgspec.ValidationError as error:
        # msgspec's form is "Expected `int`, got `str` - at `$.cold.samples[0].modules`".
        problem, _, place = str(error).partition(" - at ")
        problem = problem[0].lower() + problem[1:].replace(" missing required", " lacks the")
        where = f" at {place.strip('`').removeprefix('$.')}" if place else ""
        raise MeasurementError(f"{path} is damaged{where}: {problem}") from None
    except UnicodeError:
        raise MeasurementError(f"{path} is damaged: a field's name is not valid text") from None


def _foreign(path: str | Path) -> str:
    return f"{path} is not a file from `prelit latency --json`, `orders` or `explain`"


def _read_json(path: str | Path) -> Any:
    try:
        with open(path, "rb") as stream:
            data = stream.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise MeasurementError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > _LARGEST_FILE:
        raise MeasurementError(f"{path} is over the limit of {_LARGEST_FILE >> 20} MiB")
    try:
        # msgspec's own parser refuses the lone surrogates that stand for the bytes of a file name
        # which is not UTF-8.
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        ours = FORMAT.encode() in data
        raise MeasurementError(f"{path} is damaged: {error}" if ours else _foreign(path)) from None
