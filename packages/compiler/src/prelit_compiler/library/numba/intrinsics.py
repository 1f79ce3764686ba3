"""Put the code that an intrinsic has built in the place of its call."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from prelit_abi import WORD
from prelit_abi.numba.foreign import STATIC_KINDS, InlineCode
from prelit_abi.numba.forms import Form, kind_of, show_form
from prelit_abi.symbols import find_symbol
from prelit_compiler.frontend import services
from prelit_compiler.frontend.capture import ask
from prelit_compiler.frontend.conversions import as_declared, widen
from prelit_compiler.frontend.exits import branch
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import fail
from prelit_compiler.frontend.tables import method
from prelit_compiler.ir import opcodes as op
from prelit_compiler.ir.attributes import Inserted
from prelit_compiler.ir.nodes import NO_OWNER, Inlining, Value
from prelit_compiler.ir.scalars import GLOBAL, HEAP, INT64, OWNER, Scalar
from prelit_compiler.library.arrays.views import View
from prelit_compiler.library.numba.forms import form_of
from prelit_compiler.library.numba.layouts import doubtful_arrays
from prelit_compiler.library.numba.overloads import with_literals_if_needed
from prelit_compiler.library.numba.pointers import require_host_code
from prelit_compiler.library.numba.storage import type_of_form
from prelit_compiler.types.arrays import Array
from prelit_compiler.types.compounds import Compound
from prelit_compiler.types.values import NONE, Typed, compound, literal
from prelit_llvm.fragments import Fragment
from prelit_llvm.trial import problem_with


@method(services.call_intrinsic)
def _call(frame: Frame, intrinsic: Typed, /, *arguments: Typed, **keywords: Typed) -> Typed:
    require_host_code(frame, "an intrinsic")
    name, given = intrinsic.object.__name__, [*arguments, *keywords.values()]

    def code_for(values: Sequence[Typed]) -> Any:
        named = dict(zip(keywords, values[len(arguments) :], strict=True))
        return with_literals_if_needed(
            frame,
            lambda *parts: ask(frame, intrinsic.object, parts),
            values[: len(arguments)],
            named,
        ).object

    if not isinstance(code := code_for(given), InlineCode):
        shown = ", ".join(show_form(form_of(frame, each.type)) for each in given)
        raise frame.error(f"No implementation of function {name} found for ({shown})", code)
    # The compiler calls an array "C" if its rows are contiguous, though gaps may lie between them.
    # That matters only to an intrinsic that builds other code for such an array.
    doubtful = list(filter(_may_have_gaps, doubtful_arrays(given)))
    strided = [_as_strided(frame, each) for each in given]
    other = code_for(strided) if doubtful else code
    if isinstance(other, InlineCode) and other.fragment == code.fragment:
        return _insert(frame, name, code, given)

    def with_gaps() -> Typed:
        if not isinstance(other, InlineCode):
            fail(frame, TypeError, f"the intrinsic {name} takes only contiguous arrays")
        return _insert(frame, name, other, strided)

    are_dense = frame.apply(_are_contiguous, compound("tuple", doubtful)).leaf
    return branch(frame, are_dense, lambda: _insert(frame, name, code, given), with_gaps)


def _may_have_gaps(value: Typed) -> bool:
    return isinstance(value.type, Array) and value.type.contiguous and value.type.rank > 1


def _as_strided(frame: Frame, value: Typed) -> Typed:
    own = value.type
    if not any(map(_may_have_gaps, doubtful_arrays([value]))):
        return value
    if isinstance(own, Compound):
        return compound(own.kind, [_as_strided(frame, each) for each in value.members], own.tag)
    assert isinstance(own, Array)
    wider = Array(own.element, own.rank, False, own.space, own.is_owned, own.is_read_only)
    return widen(frame, value, wider)


def _are_contiguous(arrays: Any) -> bool:
    return all(array.flags.c_contiguous for array in arrays)


def _insert(frame: Frame, name: str, code: InlineCode, given: Sequence[Typed]) -> Typed:
    ir = frame.ir
    operands = [
        leaf
        for source, form in code.parameters
        for leaf in _leaves(frame, _argument(source, given), form)
    ]
    fragment = Fragment(*code.fragment)
    operand_types = "ptr", *(_llvm_type(x.type) for x in operands)
    if problem := problem_with(fragment, operand_types, find_symbol):
        raise frame.error(f"the intrinsic {name} has built code that LLVM refuses", problem)
    results = ir.emit(op.SCRATCH, HEAP, (), max(len(_scalars(frame, code.result)), 1))
    ir.emit(op.FOREIGN, INT64, [results, *operands], Inserted(fragment))
    for owner in (each for each in operands if each.type == OWNER):
        results = ir.borrow(results, owner)  # a result may be a view of an argument
    scalars = _scalars(frame, code.result)
    if GLOBAL in scalars and any(" = alloca " in x for _, lines in fragment.blocks for x in lines):
        frame.function.inlining = Inlining.ALWAYS  # it may pass the address of a stack slot on
    leaves = [ir.emit(op.LOAD, x, [ir.offset(results, n * WORD)]) for n, x in enumerate(scalars)]
    return _value(frame, code.result, iter(leaves))


def _llvm_type(scalar: Scalar) -> str:
    if scalar.kind == "f":
        return "float" if scalar.bits == 32 else "double"
    return {"b": "i1", "p": "ptr"}.get(scalar.kind, f"i{scalar.bits}")


def _argument(source: Any, given: Sequence[Typed]) -> Typed:
    if source[0] == "tuple":
        return compound("tuple", [_argument(each, given) for each in source[1:]])
    return given[source[1]] if source[0] == "given" else literal(source[1])


def _items(form: Any) -> Sequence[Form] | None:
    return {"tuple": form[1:], "named tuple": form[2:]}.get(kind_of(form))


def _has_no_leaves(form: Form) -> bool:
    return kind_of(form) in (*STATIC_KINDS, "opaque")


def _leaves(frame: Frame, value: Typed, form: Form) -> Sequence[Value]:
    """`InlineCode` says what they are."""
    if _has_no_leaves(form):
        return []
    items = _items(form)
    if items is not None and value.kind in ("tuple", "record") and len(value.members) == len(items):
        pairs = zip(value.members, items, strict=True)
        return [leaf for pair in pairs for leaf in _leaves(frame, *pair)]
    value = as_declared(frame, value, form)
    if isinstance(value.type, Array):
        view = View.of(value)
        return [view.pointer, *view.shape, *view.strides, view.owner or NO_OWNER]
    if kind_of(form) in ("pointer", "struct"):
        return [frame.ir.borrow(*value.leaves) if value.leaves[1:] else value.leaf]
    return value.leaves


def _scalars(frame: Frame, form: Any) -> Sequence[Scalar]:
    if (items := _items(form)) is not None:
        return [scalar for item in items for scalar in _scalars(frame, item)]
    if kind_of(form) == "array":
        return [GLOBAL, *[INT64] * (2 * form[2]), OWNER]
    if kind_of(form) in ("pointer", "struct"):
        return [GLOBAL]
    return [] if _has_no_leaves(form) else type_of_form(frame, form).scalars


def _value(frame: Frame, form: Any, leaves: Iterator[Value]) -> Typed:
    kind = kind_of(form)
    if kind == "tuple":
        return compound("tuple", [_value(frame, item, leaves) for item in form[1:]])
    if kind in ("none", "literal"):
        return NONE if kind == "none" else literal(form[1])
    if _has_no_leaves(form) or kind == "named tuple":
        raise frame.error(f"an intrinsic cannot return a {show_form(form)}")
    type_, own = type_of_form(frame, form), [next(leaves) for _ in _scalars(frame, form)]
    if isinstance(type_, Array) and type_.contiguous:
        del own[-2]
    return Typed(type_, [*own, NO_OWNER] if kind in ("pointer", "struct") else own)
