"""The functions that kernels call. A back-end gives them their meaning, so the bodies only fail."""

from __future__ import annotations

from collections.abc import Iterable
from types import GenericAlias
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeVar

if TYPE_CHECKING:
    T = TypeVar("T")

    class Val(Generic[T]):
        """Wraps an argument to make it a compile-time constant."""

        value: T

        def __init__(self, value: T) -> None: ...

else:  # a subclass of Generic would take a warm start 0.15 ms to define

    class Val:
        """Wraps an argument to make it a compile-time constant. Kernels see its value."""

        __slots__ = ("value",)
        __class_getitem__ = classmethod(GenericAlias)

        def __init__(self, value: object) -> None:
            self.value = value

        def __repr__(self) -> str:
            return f"Val({self.value!r})"


class Wrapper:
    """A decorated function that kernels may call as the plain `function`."""

    if TYPE_CHECKING:

        @property
        def function(self) -> Any: ...
        @property
        def fastmath(self) -> bool: ...
        @property
        def boundscheck(self) -> bool: ...


class SelfDescribing:
    """An object of `prelit.numba`, which says itself what compiled code may assume about it."""

    __slots__ = ()

    def _describe(self, mode: str) -> tuple[Any, ...]:
        raise NotImplementedError


def _outside(name: str) -> NoReturn:
    raise RuntimeError(
        f"prelit.{name}() works only in a running kernel; to step through a kernel in Python, "
        'launch it with backend="interpreter"'
    )


def unroll(iterable: Iterable[T]) -> Iterable[T]:
    """Repeat a loop's body at compile time, once for each item of a constant range or a tuple."""
    return iterable


def prange(*bounds: int) -> range:
    """A `range` whose `for` loop may run its turns on several threads, in a `@prelit.function`."""
    return range(*bounds)


def global_index() -> Any:
    """This work-item's place in the range: an int for a 1-D range, else a tuple."""
    _outside("global_index")


def local_index() -> Any:
    """This work-item's place in its work-group: an int for a 1-D range, else a tuple."""
    _outside("local_index")


def group_index() -> Any:
    """This work-group's place among the groups: an int for a 1-D range, else a tuple."""
    _outside("group_index")


def ndrange() -> Any:
    """The size of the range: an int for a 1-D range, else a tuple."""
    _outside("ndrange")


def workgroup_size() -> Any:
    """The size of a whole work-group: an int for a 1-D range, else a tuple."""
    _outside("workgroup_size")


def global_linear_index() -> int:
    """This work-item's place in the range, counted in C order."""
    _outside("global_linear_index")


def local_linear_index() -> int:
    """This work-item's place in a whole work-group, counted in C order."""
    _outside("local_linear_index")


def group_linear_index() -> int:
    """This work-group's place among the groups, counted in C order."""
    _outside("group_linear_index")


def local_array(shape: int | tuple[int, ...], dtype: Any) -> Any:
    """An array that the work-group shares. It starts as zeros."""
    _outside("local_array")


def private_array(shape: int | tuple[int, ...], dtype: Any) -> Any:
    """An array of this work-item's own. It starts as zeros."""
    _outside("private_array")


def barrier() -> None:
    """Wait until the whole work-group is here, and see all that it has written."""
    _outside("barrier")


def atomic_add(array: Any, index: Any, value: Any) -> Any:
    """Add `value` to `array[index]` in one step, and return the old element."""
    _outside("atomic_add")


def atomic_sub(array: Any, index: Any, value: Any) -> Any:
    """Subtract `value` from `array[index]` in one step, and return the old element."""
    _outside("atomic_sub")


def atomic_min(array: Any, index: Any, value: Any) -> Any:
    """Keep the smaller of `value` and `array[index]` in one step, and return the old element."""
    _outside("atomic_min")


def atomic_max(array: Any, index: Any, value: Any) -> Any:
    """Keep the larger of `value` and `array[index]` in one step, and return the old element."""
    _outside("atomic_max")


def atomic_and(array: Any, index: Any, value: Any) -> Any:
    """Bitwise-and `value` into `array[index]` in one step, and return the old element."""
    _outside("atomic_and")


def atomic_or(array: Any, index: Any, value: Any) -> Any:
    """Bitwise-or `value` into `array[index]` in one step, and return the old element."""
    _outside("atomic_or")


def atomic_xor(array: Any, index: Any, value: Any) -> Any:
    """Bitwise-xor `value` into `array[index]` in one step, and return the old element."""
    _outside("atomic_xor")


def atomic_exchange(array: Any, index: Any, value: Any) -> Any:
    """Store `value` in `array[index]` in one step, and return the old element."""
    _outside("atomic_exchange")


def atomic_cas(array: Any, index: Any, expected: Any, value: Any) -> Any:
    """Store `value` if `array[index]` has the bits of `expected`, and return the old element."""
    _outside("atomic_cas")


def subgroup_size() -> int:
    """The number of lanes in a sub-group, a power of two."""
    _outside("subgroup_size")


def subgroup_lane() -> int:
    """This work-item's lane in its sub-group."""
    _outside("subgroup_lane")


def subgroup_shuffle(value: T, lane: int) -> T:
    """The `value` of the work-item in another lane of this sub-group."""
    _outside("subgroup_shuffle")


def subgroup_any(condition: Any) -> bool:
    """Whether `condition` holds for some work-item of this sub-group."""
    _outside("subgroup_any")


def subgroup_all(condition: Any) -> bool:
    """Whether `condition` holds for every work-item of this sub-group."""
    _outside("subgroup_all")


def subgroup_ballot(condition: Any) -> int:
    """An int whose bit k is set if `condition` holds in lane k."""
    _outside("subgroup_ballot")


def subgroup_sum(value: T) -> T:
    """The sum of `value` over this sub-group, in no fixed order."""
    _outside("subgroup_sum")


def subgroup_min(value: T) -> T:
    """The least `value` in this sub-group, skipping NaN."""
    _outside("subgroup_min")


def subgroup_max(value: T) -> T:
    """The greatest `value` in this sub-group, skipping NaN."""
    _outside("subgroup_max")
