"""The types of lists, dicts and sets, and how the types of their items follow from their use.

A container is shared by all that refer to it, so its items cannot change their type on the way as
a variable can. When a store does not fit, the container's *origin*, the expression that made it,
is told to make a wider one, and the code is inferred again. In `a = []; a.append(1.5)`, the first
attempt gets as far as `append`, and in the second `[]` is a list of floats.

A type names its origin only while its items are unknown, so that functions have one instance for
all lists of ints. If one of those must widen, that type is first *traced*: from then on all its
containers name their origins. Where containers meet, any one origin will do, since the others are
widened when they next meet the wider one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, NoReturn

from prelit_abi.describe import MAXIMUM_NESTING
from prelit_abi.errors import CompileError
from prelit_compiler.frontend import services
from prelit_compiler.frontend.closures import ClosureCode, Variable
from prelit_compiler.frontend.conversions import alternatives_of, join, widen
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import Setting
from prelit_compiler.frontend.objects import records
from prelit_compiler.frontend.tables import intrinsic, method
from prelit_compiler.library.memory.items import new_object
from prelit_compiler.syntax.scopes import TEMPLATE
from prelit_compiler.types.arrays import Array, Struct
from prelit_compiler.types.base import Type
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.heap import (
    UNKNOWN,
    Buffer,
    Collection,
    Dict,
    Generator,
    HeapObject,
    List,
    MutableRecord,
    TypedCollection,
    types_within,
)
from prelit_compiler.types.numbers import INT, NUMBERS
from prelit_compiler.types.objects import STRING
from prelit_compiler.types.values import NONE, Typed, compound

#: The type of the items of a list or a set, or those of a dict's keys and of its values.
Parts = tuple[Type, ...]

#: Whether plain containers with arrays may outlive the launch, inside a block that Python holds.
CONTAINERS_LAST = Setting("containers last")
_REVISIONS = Setting("revisions of containers")
#: A container that has been widened so often does not settle.
_MOST_REVISIONS = 40
_TABLE_COUNTS = dict.fromkeys(("length", "used", "room", "mask", "shift", "changes"), INT)


class Origin:
    """`place` is the same in each attempt. `frames` are the keys of those that were open."""

    def __init__(
        self, place: Hashable, cls: type[Collection], parts: Parts, frames: Iterable[Hashable] = ()
    ) -> None:
        self.cls, self.parts, self.frames = cls, parts, list(frames)
        self.setting = Setting(without_origins((place, cls, parts)))
        self._hash = hash(self.setting)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Origin) and self.setting == other.setting

    def __hash__(self) -> int:
        return self._hash


class Container(HeapObject):
    """`list_routines` and `hash_tables` say what the fields mean.

    One that has been `declared`, with the form of a type of Numba's, is never widened.
    """

    def __init__(
        self,
        cls: type[Collection],
        parts: Parts,
        origin: Origin | None = None,
        declared: Hashable = None,
    ) -> None:
        self.parts, self.origin, self.declared = parts, origin, declared
        self.is_empty = UNKNOWN in parts
        if issubclass(cls, List):
            fields = {"buffer": Buffer(parts[0]), "length": INT, "capacity": INT}
        else:
            entry = Compound("tuple", [INT, *parts, NONE.type][:3])
            entries = Buffer(UNKNOWN if self.is_empty else entry)
            fields = {"entries": entries, "slots": Buffer(NUMBERS["int32"]), **_TABLE_COUNTS}
        super().__init__(cls, cls.python_class, fields, origin or declared)
        self.depth: int = 1 + max(getattr(part, "depth", 0) for part in parts)
        self.is_provisional = any(x in (UNKNOWN, NONE.type) or x.is_provisional for x in parts)

    def joined(self, other: Type) -> Type | None:
        if not isinstance(other, Container) or other.cls is not self.cls:
            return None
        parts = _join_parts(self.parts, other.parts)
        if parts is None:
            return None
        found = [x for x in (self, other) if x.declared and x.parts == parts]
        found += [x for x in (self, other) if x.declared]
        found += [x for x in (self, other) if x.parts == parts]
        return found[0] if found else Container(self.cls, parts)

    def __str__(self) -> str:
        name = "typed " * issubclass(self.cls, TypedCollection) + self.python_class.__name__
        return f"empty {name}" if self.is_empty else f"{name}[{', '.join(map(str, self.parts))}]"


def type_of(container: Typed) -> Container:
    assert isinstance(container.type, Container)
    return container.type


def has_arrays(container: Container) -> bool:
    return any(isinstance(each, Array | Struct) for each in types_within(container))


def stored_form(type_: Type) -> Type:
    """The type that a container keeps such a value as."""
    if type_.python_class is str:  # constants would each have a type of their own
        return STRING
    if not isinstance(type_, Compound) or type_.kind not in ("tuple", "record", "union"):
        return type_
    return Compound(type_.kind, map(stored_form, type_.members), type_.tag)


def _join_parts(first: Parts, second: Parts) -> Parts | None:
    if UNKNOWN in first or UNKNOWN in second:
        return second if UNKNOWN in first else first
    parts = [join(*pair) for pair in zip(first, second, strict=True)]
    return None if None in parts else tuple(stored_form(part) for part in parts if part)


def share_a_type(values: Iterable[Typed]) -> bool:
    """Whether one container could hold them all."""
    parts: Parts | None = (UNKNOWN,)
    for type_ in dict.fromkeys(stored_form(value.type) for value in values):
        parts = parts and _join_parts(parts, (type_,))
    return parts is not None


def without_origins(key: Any) -> Hashable:
    """A type, or a tuple that has types, without what differs from one attempt to the next."""
    if isinstance(key, Container):
        return key.cls, without_origins(key.parts)
    if isinstance(key, Generator):
        return Generator
    if isinstance(key, Compound):
        tag = key.tag.node if isinstance(key.tag, ClosureCode) else key.tag
        return key.kind, None if key.kind == "cell" else tag, without_origins(key.members)
    result: Hashable = tuple(map(without_origins, key)) if type(key) is tuple else key
    return result


# Making containers


def _open_frames(frame: Frame | None) -> Iterator[Frame]:
    while frame is not None:
        yield frame
        frame = frame.caller


def _place(frame: Frame) -> Hashable:
    """A template and its nodes are made anew each time, so they go by where they stand."""
    node = frame.node
    position: Any = type(node), *(getattr(node, name, None) for name in node._attributes)
    if frame.scope.name == TEMPLATE and frame.caller and isinstance(frame.key, tuple):
        return _place(frame.caller), without_origins(frame.key[1:]), position
    return without_origins(frame.key), position


def new_container(frame: Frame, cls: type[Collection], *kinds: Parts) -> Typed:
    """An empty container, which can hold at least the items that each of `kinds` describes."""
    parts: Parts = (UNKNOWN,) * (2 if issubclass(cls, Dict) else 1)
    for kind in kinds:
        parts = _widened(frame, Container(cls, parts), kind)
    origin = Origin(_place(frame), cls, parts, (each.key for each in _open_frames(frame)))
    return new_object(frame, type_from(frame, origin))


def new_like(frame: Frame, model: Typed) -> Typed:
    """An empty container that shares the type of another, and so is widened together with it."""
    return new_object(frame, type_of(model))


#: The same for routines.
like = intrinsic(new_like)


class _Outdated(Exception):
    """A type that was noted without its origin has since come to be traced."""


def type_from(frame: Frame, origin: Origin) -> Container:
    """The type that an origin makes in this attempt."""
    try:
        parts = _up_to_date(frame, frame.setting(origin.setting) or (), 1)
    except _Outdated:
        parts = ()
    return _named_if_needed(frame, origin, parts or origin.parts)


def _named_if_needed(frame: Frame, origin: Origin, parts: Parts) -> Container:
    plain = Container(origin.cls, parts)
    if plain.depth > MAXIMUM_NESTING:
        raise _too_deep(frame)
    needs_origin = plain.is_empty or frame.setting(_is_traced(plain))
    return Container(origin.cls, parts, origin) if needs_origin else plain


def _is_traced(container: Container) -> Setting:
    return Setting(("traced", without_origins(container)))


def _up_to_date(frame: Frame, types: Sequence[Type], depth: int) -> Parts:
    """The containers within types that were noted in an earlier attempt may have widened since."""
    if depth > MAXIMUM_NESTING:
        raise _too_deep(frame)

    def update(type_: Type) -> Type:
        if isinstance(type_, Compound):
            return _updated_compound(frame, type_, depth)
        if not isinstance(type_, Container) or type_.declared:
            return type_
        if origin := type_.origin:
            noted = frame.setting(origin.setting) or origin.parts
            return _named_if_needed(frame, origin, _up_to_date(frame, noted, depth + 1))
        plain = Container(type_.cls, _up_to_date(frame, type_.parts, depth + 1))
        if frame.setting(_is_traced(plain)):
            raise _Outdated
        return plain

    return tuple(map(update, types))


def _same_variable(frame: Frame, old: Variable) -> Variable:
    """A closure's variable belongs to an instance, and each attempt makes a new one."""
    owners = (each.instance for each in _open_frames(frame) if each.scope is old.owner.scope)
    return old._replace(owner=next(owners, old.owner))


def _updated_compound(frame: Frame, type_: Compound, depth: int) -> Type:
    is_dataclass = type_.kind == "record" and not issubclass(type_.cls, tuple)
    if is_dataclass and frame.setting(records.layout_setting(type_.cls)):
        return MutableRecord(type_.cls)
    tag = _same_variable(frame, type_.tag) if type_.kind == "cell" else type_.tag
    try:
        return Compound(type_.kind, _up_to_date(frame, type_.members, depth + 1), tag)
    except CompileError:
        if is_dataclass:  # it contains its own kind, which only an instance on the heap can
            records.move_to_heap(frame, type_.cls)
        raise


def brought_up_to_date(frame: Frame, type_: Type) -> Type | None:
    """What a type that was noted in an earlier attempt is now, or None if that is not known."""
    try:
        return _up_to_date(frame, [type_], 1)[0]
    except _Outdated:
        return None


def _too_deep(frame: Frame) -> CompileError:
    return frame.error(
        "this container would hold others of its own type, or be nested too deep",
        "keep the nodes in one list, and let each refer to others by their positions",
    )


# Widening them


def _widened(frame: Frame, container: Container, kind: Parts) -> Parts:
    """The parts that a container needs, in order to hold items of `kind` too."""
    kind = tuple(map(stored_form, kind))
    for part in kind:
        require_storable(frame, part, "a container")
    parts = _join_parts(container.parts, kind)
    if parts is not None:
        return parts
    hint = "the items of a container have one type; use a tuple or a dataclass for mixed ones"
    if any(isinstance(x, Generator) for part in kind for x in alternatives_of(part)):
        hint = "make them all with one generator function, from arguments of the same types"
    elif container.python_class is set:
        hint = "All Sets must be of the same type to be combined, and all items of one set too"
    shown = ": ".join(map(str, kind))
    raise frame.error(f"a {container} cannot also hold an item of type {shown}", hint)


def require_storable(frame: Frame, type_: Type, holder: str) -> None:
    if isinstance(type_, Array | Struct) and not type_.is_owned:
        raise frame.error(f"{holder} cannot hold a kernel's own {type_}", "store its .copy()")
    if isinstance(type_, Compound):
        if type_.kind in ("zip", "enumerate", "reversed"):
            raise frame.error(f"{holder} cannot hold a {type_}", "store iter() or list() of it")
        for member in type_.members:
            require_storable(frame, member, holder)


def _revise(frame: Frame, container: Container, parts: Parts) -> NoReturn:
    """Have a container made with wider parts, and infer again."""
    if container.declared:
        raise frame.error(f"a {container} cannot become a {Container(container.cls, parts)}")
    for old, new in zip(container.parts, parts, strict=True):
        is_wider = without_origins(old) != without_origins(new)
        if is_wider and isinstance(old, Container) and isinstance(new, Container) and old.origin:
            _revise(frame, old, new.parts)
    origin, settings = container.origin, frame.inference.settings
    question = origin.setting if origin else _is_traced(container)
    counts = settings.setdefault(_REVISIONS, Counter())
    counts[question] += 1
    if counts[question] > _MOST_REVISIONS:
        name, hint = container.python_class.__name__, "make it with its first item in it"
        raise frame.error(f"the type of the items of this {name} does not settle", hint)
    if origin is None:
        frame.revise(question, True)
    # It is enough to start from a function in which the container was both made and used. If that
    # was tried already, something that was inferred before that function has the old type.
    shared = (each.key for each in _open_frames(frame) if each.key in origin.frames)
    frame.revise(question, parts, None if settings.get(question) == parts else next(shared, None))


def make_room_for(frame: Frame, container: Typed, kind: Parts) -> None:
    """Return only if the container can hold items of `kind`."""
    parts = _widened(frame, type_of(container), kind)
    if without_origins(parts) != without_origins(type_of(container).parts):
        _revise(frame, type_of(container), parts)


@intrinsic
def admit(frame: Frame, container: Typed, *values: Typed) -> Typed:
    """Convert an item that is to be stored. For a dict, it takes and gives a key and a value."""
    make_room_for(frame, container, tuple(value.type for value in values))
    pairs = zip(values, type_of(container).parts, strict=True)
    converted = [widen(frame, value, part) for value, part in pairs]
    if has_arrays(type_of(container)) and frame.setting(CONTAINERS_LAST):
        converted = [frame.apply(services.make_lasting, each) for each in converted]
    return converted[0] if len(converted) == 1 else compound("tuple", converted)


@intrinsic
def as_sought(frame: Frame, container: Typed, value: Typed) -> Typed:
    """Convert an item or a key that is looked for. Only Numba's typed containers do."""
    return value


@method(widen, Collection)
def _widen(frame: Frame, container: Typed, target: Container) -> Typed:
    if without_origins(container.type) != without_origins(target):
        _revise(frame, type_of(container), target.parts)
    return Typed(target, container.leaves)
