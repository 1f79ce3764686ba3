"""Look things up in live Python objects. This is the only way, and each look-up is an edge."""

from __future__ import annotations

from collections.abc import Sequence
from types import ModuleType
from typing import Any, cast

from prelit_abi import ADDRESS
from prelit_abi.describe import (
    ARGUMENT,
    CELL,
    CONSTANT,
    MAXIMUM_NESTING,
    ValueDescription,
    parts,
    problem_in_kernels,
)
from prelit_abi.library_names import canonical_dtype, library_name, twins_of
from prelit_cache.edges import MISSING, follow, with_objects
from prelit_compiler.frontend import services
from prelit_compiler.frontend.changes import NeedsData
from prelit_compiler.frontend.frame import Frame, GivenContainers
from prelit_compiler.frontend.hints import FOR_RANDOM_NUMBERS
from prelit_compiler.frontend.instances import IS_HOST_CODE, Setting
from prelit_compiler.frontend.recorder import Path
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Capture
from prelit_compiler.ir.despecialised import Despecialised
from prelit_compiler.ir.nodes import NO_OWNER, Operation, Value
from prelit_compiler.ir.scalars import GLOBAL, INT64, OBJECT, OWNER
from prelit_compiler.types.arrays import Array, Struct, element_of
from prelit_compiler.types.base import Type
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.heap import RandomSource
from prelit_compiler.types.numbers import INT, NUMBERS
from prelit_compiler.types.objects import (
    BYTES,
    DESPECIALISED_STRING,
    REFERENCE,
    Decorated,
    Member,
    MemberReference,
    Static,
)
from prelit_compiler.types.values import Typed, compound, literal, static, weak_int


def observe(frame: Frame, path: Path) -> Any:
    """Return the object at the end of a path, on which the function now depends."""
    recorder = frame.inference.recorder
    frame.instance.dependencies[path] = recorder.finding(path)
    return recorder.value(path)


def class_of(frame: Frame, value: Typed) -> type:
    """Return a value's class, having made sure that an edge can name it."""
    is_known = isinstance(value.type, Static) and frame.inference.recorder.reference(value.object)
    if is_known and library_name(value.type.python_class) is None:
        observe(frame, Path(Static(value.object), "type"))
    return value.type.python_class


def user_method(frame: Frame, function: object, arguments: Sequence[Typed]) -> Any:
    """Ask the users' tables about the arguments' concrete classes."""
    classes = [class_of(frame, argument) for argument in arguments]
    asker = Static(frame.scope.source.function)
    return observe(frame, Path(asker, "method", (Static(function), *classes)))


def ask(frame: Frame, specialiser: object, question: tuple[Any, ...]) -> Typed:
    """Return a specialiser's answer. Each object in the question must be a `Static`."""
    return capture(frame, Path(Static(specialiser), "question", question), "this call")


def look_up(frame: Frame, owner: object, step: str, key: Any) -> Typed | None:
    """Return what a step from a static object finds, or None if it finds nothing."""
    is_own = frame.built_in and (isinstance(owner, ModuleType) or library_name(owner))
    if is_own or frame.inference.recorder.reference(owner) is None:
        # The compiler's identity covers what its own functions see, and the objects that it made.
        value = follow(owner, step, key)
        return None if value is MISSING else literal(value)
    path = Path(Static(owner), step, key, CELL if step == "cell" else CONSTANT)
    if observe(frame, path) is MISSING:
        return None
    return capture(frame, path, f"`{key}`" if isinstance(key, str) else "this value")


def capture(frame: Frame, path: Path, name: str, depth: int = 0) -> Typed:
    """Return the typed value at the end of a path."""
    frame.spend()
    value = observe(frame, path)
    description = frame.instance.dependencies[path]
    if not isinstance(description, ValueDescription):
        return static(value)
    kind = description.kind
    problem = problem_in_kernels(description)
    if problem and (kind == "unsupported" or not frame.setting(IS_HOST_CODE)):
        raise frame.error(f"{name} is {problem}")
    if depth > MAXIMUM_NESTING:
        raise frame.error(f"{name} is nested over {MAXIMUM_NESTING} deep")
    if kind == "container":
        return _capture_container(frame, path, name, *description.details)
    if kind == "generator":
        return _capture_generator(frame, path, name, type(value))
    if kind == "reference" and description.details:
        return _capture_member(frame, path, name, *description.details[0])
    if kind == "reference" and frame.dialect.is_numba:
        type_of_member = MemberReference(observe(frame, Path(path, "type")))
        return Typed(type_of_member, [frame.ir.emit(op.INPUT, OBJECT, (), Capture(path, 0))])
    if type(value) is str and path.mode == ARGUMENT:
        return _capture_string(frame, path, value, is_data=kind == "string")
    if frame.inference.recorder.is_despecialised(path):
        return _despecialised_number(frame, path, *description.details)
    if kind in ("array", "struct") and frame.setting(IS_HOST_CODE):
        owned = _capture_owned(frame, path, description)
        is_bytes = type(value) is bytes and frame.dialect.is_numba
        return Typed(BYTES, owned.leaves) if is_bytes else owned
    if (type_ := _data_type(description)) is not None:
        leaves = [
            frame.ir.emit(op.INPUT, scalar, (), Capture(path, leaf))
            for leaf, scalar in enumerate(type_.scalars)
        ]
        return Typed(type_, leaves)
    if kind == "numbers":
        return _capture_numbers(frame, path, description)
    if kind == "constant":
        return literal(value)
    if kind == "dtype":
        return static(canonical_dtype(value))
    members = [
        capture(frame, Path(path, *part), name, depth + 1)
        for part in parts(value, description, path.mode)
    ]
    if kind == "record":
        return compound(kind, members[1:], type(value))
    if kind == "pointer":
        return frame.apply(services.from_address, *members, static(description.details))
    if kind in ("handle", "numba type"):
        form = static(with_objects(description.details[0], lambda number: members[number].type))
        if kind == "handle":
            return _capture_handle(frame, path, name, form)
        return frame.apply(services.numba_type, form)
    if kind in ("wrapper", "implementation") and description.details:
        return compound("numba", members, description.details)
    if kind == "wrapper" and len(members) > 1:
        function, fastmath, boundscheck = members
        return Typed(Decorated(function.object, fastmath.constant, boundscheck.constant))
    if kind in ("val", "wrapper"):  # the wrapper of Numba's object mode has no options
        return members[0]
    return compound(kind, members) if members or kind == "tuple" else static(value)


def _capture_numbers(frame: Frame, path: Path, description: ValueDescription) -> Typed:
    """Each item starts a word, so the numbers of a narrow item's leaves are not consecutive."""
    number, count = NUMBERS[description.dtype], description.length
    scalar, parts = number.scalar, len(number.scalars)
    step = description.words // count * 64 // scalar.bits
    places = [first + part for first in range(0, count * step, step) for part in range(parts)]
    leaves = [Value(scalar) for _ in places]
    for leaf, place in zip(leaves, places, strict=True):
        frame.ir.append(Operation(op.INPUT, (), leaf, Capture(path, place)))
    return Typed(Compound("tuple", [number] * count), leaves)


def _capture_string(frame: Frame, path: Path, value: str, is_data: bool) -> Typed:
    strings = frame.inference.recorder.strings
    if not is_data:
        frame.inference.settings[_could_be_data(value)] = strings is not None and strings.is_open
        return static(value)
    assert strings is not None
    given = Typed(REFERENCE, [frame.ir.emit(op.INPUT, OBJECT, (), Capture(path, 0))])
    string = frame.apply(services.string_from_object, given)
    return string if value in strings else Typed(DESPECIALISED_STRING, string.leaves)


def _could_be_data(string: str) -> Setting:
    return Setting(("could be data", string))


def ask_for_data(frame: Frame, string: Typed) -> None:
    """Call this before using a constant as more than a name. It may have been an argument."""
    if type(string.object) is str and frame.setting(_could_be_data(string.object)):
        raise NeedsData(string.object)


def _capture_container(frame: Frame, path: Path, name: str, form: tuple[Any, ...]) -> Typed:
    if not frame.setting(IS_HOST_CODE):
        problem = f"{name} is a {form[0]}, which only a @prelit.function on the CPU can take"
        raise frame.error(problem, "put its items in a NumPy array or a tuple")
    if frame.given_containers is None:
        frame.given_containers = cast(GivenContainers, frame.apply(services.given_containers))
    return frame.given_containers.take(path, form)


def _capture_handle(frame: Frame, path: Path, name: str, form: Typed) -> Typed:
    if not frame.setting(IS_HOST_CODE):
        raise frame.error(f"{name} lies on the heap, which only a function on the CPU can use")
    block = weak_int(frame.ir.emit(op.INPUT, INT64, (), Capture(path, 0)))
    return frame.apply(services.from_handle, block, form)


def _capture_generator(frame: Frame, path: Path, name: str, cls: type) -> Typed:
    if not frame.setting(IS_HOST_CODE):
        problem = f"{name} is a {cls.__name__}, which only a @prelit.function on the CPU can use"
        raise frame.error(problem, FOR_RANDOM_NUMBERS)
    address = frame.ir.emit(op.INPUT, OBJECT, (), Capture(path, 0))
    return Typed(RandomSource(cls), [address, NO_OWNER])


def _capture_owned(frame: Frame, path: Path, description: Any) -> Typed:
    """Its owner is minus the address of its object, which follows its other words."""
    element = element_of(description.dtype)
    type_ = (
        Struct(description.dtype, is_owned=True)
        if description.kind == "struct"
        else Array(element, description.rank, description.is_contiguous, GLOBAL, is_owned=True)
    )
    leaves = [
        frame.ir.emit(op.INPUT, scalar, (), Capture(path, leaf))
        for leaf, scalar in enumerate(type_.scalars[:-1])
    ]
    address = frame.ir.emit(op.INPUT, INT64, (), Capture(path, description.words))
    owner = frame.ir.emit(op.BITCAST, OWNER, [frame.ir.emit(op.NEGATE, INT64, [address])])
    return Typed(type_, [*leaves, owner])


def _capture_member(
    frame: Frame, path: Path, name: str, all_bits: int | None, keeps_any_bits: bool
) -> Typed:
    """Its value is data or a constant, as an int in its place would be."""
    cls = observe(frame, Path(path, "type"))
    value = capture(frame, Path(path, "attribute", "_value_", path.mode), name)
    if value.type is not INT or abs(value.constant or 0) >> 63:
        raise frame.error(f"{name} is a flag that does not fit in 64 signed bits", "use its .value")
    address = frame.ir.emit(op.INPUT, OBJECT, (), Capture(path, 0))
    return Typed(Member(cls, all_bits, keeps_any_bits), [value.leaf, address])


def _despecialised_number(frame: Frame, path: Path, name: str, bits: int = 0) -> Typed:
    number = NUMBERS[name]
    leaves = [Despecialised(scalar, bits or scalar.bits) for scalar in number.scalars]
    for position, leaf in enumerate(leaves):
        frame.ir.append(Operation(op.INPUT, (), leaf, Capture(path, position)))
    return Typed(number, leaves)


def _data_type(description: tuple[Any, ...]) -> Type | None:
    kind, *details = description
    if kind == "array":
        return Array(element_of(details[0]), details[1], details[2], GLOBAL)
    if kind == "number":
        return NUMBERS[details[0]]
    if kind == "struct":
        return Struct(details[0])
    return REFERENCE if kind == "reference" else None


def address_of(frame: Frame, value: object) -> Value | None:
    """A reference to a static object. Each launch is told the address; the code never holds it."""
    if frame.inference.recorder.reference(value) is None:
        return None
    return _address_at(frame, Path(Static(value), ADDRESS))


def addresses_of_twins(frame: Frame, value: object) -> list[Value]:
    """An object array holds NumPy's classes as they are, so a reference may be to a twin."""
    twins = (Path(None, "named", f"numpy:{twin.__name__}") for twin in twins_of(value))
    return [_address_at(frame, Path(twin, ADDRESS)) for twin in twins]


def _address_at(frame: Frame, path: Path) -> Value:
    observe(frame, path)
    return frame.ir.emit(op.INPUT, OBJECT, (), Capture(path, 0))
