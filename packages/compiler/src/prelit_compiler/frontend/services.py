"""What the front end asks of the library. Each function only stands for its methods."""

from __future__ import annotations

from typing import Any


def hold(values: Any) -> Any:
    """Make a Python object, and give an owner that holds it."""
    raise TypeError("only compiled code can call this")


def return_object(value: Any) -> Any:
    """Make a Python object and return it from the launch, or else give False."""
    raise TypeError("only compiled code can call this")


def matches(error: Any, cls: Any) -> Any:
    """Whether a caught error is of an exception class."""
    raise TypeError("only compiled code can call this")


def new_generator_state() -> Any:
    """The owner of a block for a generator that has not started; see `prelit_abi.heap`."""
    raise TypeError("only compiled code can call this")


def start_generator(expression: Any) -> Any:
    """The generator for a generator expression that no reduction takes directly."""
    raise TypeError("only compiled code can call this")


def string_from_object(reference: Any) -> Any:
    """The run-time string for one of Python's, which must stay alive meanwhile."""
    raise TypeError("only compiled code can call this")


def hash_string(string: Any) -> Any:
    """A hash for compiled dicts and sets, which is not Python's."""
    raise TypeError("only compiled code can call this")


def format_field(value: Any, conversion: Any, specification: Any) -> Any:
    """The string for one field of an f-string."""
    raise TypeError("only compiled code can call this")


def join_pieces(*strings: Any) -> Any:
    """The whole of an f-string."""
    raise TypeError("only compiled code can call this")


def list_display(items: Any) -> Any:
    """A new list with the items of a tuple."""
    raise TypeError("only compiled code can call this")


def set_display(items: Any) -> Any:
    raise TypeError("only compiled code can call this")


def dict_display(pairs: Any) -> Any:
    raise TypeError("only compiled code can call this")


def literal_dict(pairs: Any) -> Any:
    """In Numba's dialect, a display with constant strings as keys and values that share no type."""
    raise TypeError("only compiled code can call this")


def dict_from_keys(keys: Any, value: Any = None) -> Any:
    """`dict.fromkeys`, which is a new object each time that it is looked up."""
    raise TypeError("only compiled code can call this")


def unpack_with_star(iterable: Any, before: int, after: int) -> Any:
    """A tuple of the first items, a list of those in the middle, and the last ones."""
    raise TypeError("only compiled code can call this")


def given_containers() -> Any:
    """Its method makes the launch's `frame.GivenContainers`."""
    raise TypeError("only compiled code can call this")


def fill_objects(value: Any) -> Any:
    """Set the attributes of the objects that boxing a value has made for mutable records."""
    raise TypeError("only compiled code can call this")


def find_captured(table: Any, key: Any) -> Any:
    """The item of a captured dict for a key that is not a constant."""
    raise TypeError("only compiled code can call this")


def elementwise(function: Any, *operands: Any) -> Any:
    """A ufunc or an operator on arrays. Unless it has `out=`, the result is lazy."""
    raise TypeError("only compiled code can call this")


def cast_time(value: Any, model: Any) -> Any:
    """Convert a number to the type of `model`, where one of the two is a time."""
    raise TypeError("only compiled code can call this")


def read_text(place: Any) -> Any:
    """The str or bytes in an array of strings that has no axes."""
    raise TypeError("only compiled code can call this")


def write_text(place: Any, value: Any) -> Any:
    raise TypeError("only compiled code can call this")


def compare_texts(ufunc: Any, first: Any, second: Any) -> Any:
    """A comparison of which at least one operand is an array of strings."""
    raise TypeError("only compiled code can call this")


def materialise(expression: Any) -> Any:
    """A new array with the elements of a lazy expression."""
    raise TypeError("only compiled code can call this")


def assign_array(target: Any, source: Any) -> Any:
    """`target[...] = source`."""
    raise TypeError("only compiled code can call this")


def count_waiting(change: int) -> Any:
    """Add to the context's count of generators that wait inside a `try`, and give the sum."""
    raise TypeError("only compiled code can call this")


def pick(array: Any, index: Any) -> Any:
    """`array[index]`, where the index has integer arrays or masks."""
    raise TypeError("only compiled code can call this")


def place(array: Any, index: Any, value: Any) -> Any:
    """`array[index] = value`, likewise."""
    raise TypeError("only compiled code can call this")


def call_numba(callee: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """Call a specialiser, an implementation, or a function that the real Numba has decorated."""
    raise TypeError("only compiled code can call this")


def cast_to_form(value: Any, form: Any) -> Any:
    """Convert a value to a type that a program has declared to Numba."""
    raise TypeError("only compiled code can call this")


def numba_type(form: Any) -> Any:
    """The value that stands for one of Numba's types."""
    raise TypeError("only compiled code can call this")


def plain_form(value: Any) -> Any:
    """A static value's object is the form of this one, without the objects that it may name."""
    raise TypeError("only compiled code can call this")


def operate_in_numba(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """Any other call or operator that code in Numba's dialect spells out."""
    raise TypeError("only compiled code can call this")


def numba_attribute(value: Any, name: Any) -> Any:
    """One that `numba.extending` has added. Its method gives None if there is none."""
    raise TypeError("only compiled code can call this")


def from_handle(block: Any, form: Any) -> Any:
    """The value in a block that Python holds by a handle; see `prelit_abi.numba.handles`."""
    raise TypeError("only compiled code can call this")


def make_lasting(value: Any) -> Any:
    """The same value, whose arrays now keep their memory alive after the launch too."""
    raise TypeError("only compiled code can call this")


def call_stand_in(callee: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """Call a class or a function of the drop-in that has a `_compiled_as`."""
    raise TypeError("only compiled code can call this")


def special_method(instance: Any, name: str) -> Any:
    """The function that a jitclass has under this name, or else None."""
    raise TypeError("only compiled code can call this")


def declare_container(container: Any, form: Any) -> Any:
    """Give a typed list or dict the type of a signature or of `locals=`."""
    raise TypeError("only compiled code can call this")


def from_address(address: int, description: Any) -> Any:
    """A pointer to data or to a function, for an address that the launch has passed."""
    raise TypeError("only compiled code can call this")


def pointer_to_data(array: Any) -> Any:
    """`array.ctypes`."""
    raise TypeError("only compiled code can call this")


def cast_to_pointer(value: Any, form: Any) -> Any:
    """The part of `cast_to_form` for pointers and function types."""
    raise TypeError("only compiled code can call this")


def call_first_class(callee: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """Call a pointer to a function, or a function that has been given a function type."""
    raise TypeError("only compiled code can call this")


def call_intrinsic(callee: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """Call a function that `numba.extending.intrinsic` has made."""
    raise TypeError("only compiled code can call this")


def run_with() -> Any:
    """Its method takes the frame and the node of a `with` statement, in Numba's dialect."""
    raise TypeError("only compiled code can call this")
