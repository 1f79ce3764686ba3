"""Decide which constant integers among a call's arguments the callee is specialised on.

A constant may index a tuple, size an array or rule out a branch, so a kernel's helpers are
specialised on all of them. In host code that would make an instance for each value, so there a
function is first inferred with its constants `Despecialised`. If that changes nothing, one instance
serves all values. Recursion drops the constants altogether, or else it would never end.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from prelit_abi.errors import CompileError
from prelit_compiler import limits
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.instances import IS_HOST_CODE, UNROLLS_RECURSION, Instance
from prelit_compiler.ir.despecialised import Despecialised, NeedsConstant, bits_of
from prelit_compiler.ir.nodes import Constant, Value, constant_of
from prelit_compiler.syntax.scopes import TEMPLATE, Scope
from prelit_compiler.types.values import Typed

Values = dict[str, Typed]

#: Constants of up to so many bits share an instance, in which their arithmetic cannot overflow.
_SMALL_BITS = 16


def is_specialised(leaf: Value) -> bool:
    return isinstance(leaf, Constant) and leaf.type.kind in "biu"


def what_is_known(leaf: Value) -> object:
    """The part of an instance's key that one leaf of an argument gives."""
    if isinstance(leaf, Despecialised) and leaf.type.kind != "f":
        return Despecialised, leaf.bits
    return constant_of(leaf) if is_specialised(leaf) else None


class ConstantPolicy:
    def __init__(self) -> None:
        #: Whether a recursion has been left to run time that might have ended at compile time.
        self.has_kept_recursion = False
        self._nesting: Counter[Scope] = Counter()
        #: For each function whose recursion is being inferred, whether that keeps its constants.
        self._unrolls: dict[Scope, bool] = {}
        self._need_constants: set[object] = set()

    @contextmanager
    def inside(self, scope: Scope) -> Iterator[None]:
        self._nesting[scope] += 1
        try:
            yield
        finally:
            self._nesting[scope] -= 1

    def choose(
        self,
        frame: Frame,
        scope: Scope,
        values: Values,
        infer: Callable[[Values], Instance],
        is_numba: bool,
    ) -> tuple[Instance, Values]:
        """Return the callee's instance, and the arguments as that takes them."""
        if self._nesting[scope] > limits.SPECIALISED_RECURSION:
            raise frame.error(
                f"`{scope.name}` calls itself with other types or constants each time, over the "
                f"limit of {limits.SPECIALISED_RECURSION} levels"
            )
        if scope.source.built_in:
            if not scope.source.function.__globals__.get("SPECIALISES", True):
                values = _replaced(values, _as_data)
            return infer(values), values
        if self._nesting[scope]:
            return self._for_recursion(frame, scope, values, infer)
        # Generators can meet, or share a list, only if they have the same instance. And in Numba a
        # constant argument rules out no branch, so it must not narrow a type here either.
        if (scope.yields or is_numba) and scope.name != TEMPLATE and frame.setting(IS_HOST_CODE):
            plain = _replaced(values, _as_data, "biu" if is_numba else "iu")
            key = scope, *(x.type for x in values.values())
            if plain is not values and key not in self._need_constants:
                with suppress(CompileError):
                    return infer(plain), plain
                self._need_constants.add(key)
        general = _replaced(values, _despecialised)
        key = scope, *((x.type, *map(what_is_known, x.leaves)) for x in general.values())
        if (
            general is not values
            and frame.setting(IS_HOST_CODE)
            and key not in self._need_constants
        ):
            with suppress(CompileError, NeedsConstant):
                instance = infer(general)
                # Its callers may need its result as a constant.
                leaves = instance.result.leaves if instance.result else ()
                if not any(isinstance(leaf, Despecialised) for leaf in leaves):
                    return instance, general
            self._need_constants.add(key)
        return infer(values), values

    def _for_recursion(
        self, frame: Frame, scope: Scope, values: Values, infer: Callable[[Values], Instance]
    ) -> tuple[Instance, Values]:
        """The outermost recursive call tries both ways, and those within it follow."""
        plain = _replaced(values, _as_data)

        def attempt(unrolls: bool) -> tuple[Instance, Values]:
            self.has_kept_recursion |= not unrolls and plain is not values
            return (infer(values), values) if unrolls else (infer(plain), plain)

        if scope in self._unrolls or plain is values:
            return attempt(self._unrolls.get(scope, False))
        unrolls = self._unrolls[scope] = frame.setting(UNROLLS_RECURSION)
        try:
            return attempt(unrolls)
        except CompileError as error:
            self._unrolls[scope] = not unrolls
            with suppress(CompileError):
                return attempt(not unrolls)
            raise error
        finally:
            del self._unrolls[scope]


def _replaced(values: Values, replace: Callable[[Value], Value], kinds: str = "iu") -> Values:
    """The same dict, if no leaf changes. Bools usually stay, as they have only two values."""
    result, has_changed = {}, False
    for name, value in values.items():
        leaves = [
            replace(x) if x.type.kind in kinds and bits_of(x) < 64 else x for x in value.leaves
        ]
        has_changed |= tuple(leaves) != value.leaves
        result[name] = Typed(value.type, leaves, value.origin)
    return result if has_changed else values


def _despecialised(leaf: Value) -> Value:
    if not isinstance(leaf, Constant | Despecialised):
        return leaf
    bits = next(each for each in (_SMALL_BITS, 2 * _SMALL_BITS, 63) if bits_of(leaf) <= each)
    return (
        leaf
        if isinstance(leaf, Despecialised) and leaf.bits == bits
        else Despecialised(leaf.type, bits)
    )


def _as_data(leaf: Value) -> Value:
    return Value(leaf.type) if isinstance(leaf, Constant | Despecialised) else leaf
