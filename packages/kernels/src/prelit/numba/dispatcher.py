"""What `jit` returns: a function with one implementation for each signature.

A call that no plan serves finds the signature as Numba would, and then goes the way of any
`@prelit.function`. Compiled callers ask for the same implementations.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import update_wrapper
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any, NoReturn

from prelit import dispatch
from prelit.backends import backend
from prelit.decorators import backend_for
from prelit.dispatch.call import Call
from prelit.numba.arguments import bind, plain
from prelit.numba.freezing import Snapshot, with_frozen_cells
from prelit.numba.options import check_options, compile_options
from prelit.numba.unsupported import unsupported
from prelit.runtime.loader import compile_lock
from prelit_abi.describe import Unsupported
from prelit_abi.numba.forms import Form, form_of, kind_of, show_form
from prelit_abi.numba.implementations import BY_NAME, Implementation, Specialiser
from prelit_cache.images import PRECOMPILE_FOLDER, find_images
from prelit_cache.keys import fingerprint

if TYPE_CHECKING:
    from prelit.numba.signatures import Signature

Forms = tuple[Form, ...]

#: Among the flags of a function's code.
_IS_GENERATOR = 0x20
_GENERATOR = "opaque", "generator"


class Overload:
    """One signature of a function. Its `snapshot` is from when Numba would compile it."""

    def __init__(
        self, parameters: Forms, result: Form | None, snapshot: Snapshot, is_declared: bool
    ) -> None:
        self.parameters, self.result, self.snapshot = parameters, result, snapshot
        self.is_declared = is_declared
        self.implementation: Implementation | None = None
        #: What its code was found to return.
        self.found_result = result
        #: The kind of each event that has brought its code into this process.
        self.arrivals: list[str] = []


#: The overloads that the compile in progress has added, which a failure takes back.
_fresh: list[tuple[Dispatcher, object, Overload]] = []


class Dispatcher(dispatch.Dispatcher, Specialiser):
    sequential = True
    _may_be_inlined = True
    __name__: str

    def __init__(
        self,
        py_func: Callable[..., Any],
        locals: Mapping[str, Any] | None = None,
        targetoptions: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(py_func, FunctionType):
            raise TypeError(f"The decorated object is not a function (got type {type(py_func)}).")
        update_wrapper(self, py_func)
        super().__init__(py_func, fastmath=False, boundscheck=True)
        self.py_func = py_func
        self.__code__, self.__defaults__ = py_func.__code__, py_func.__defaults__
        self.locals, self.targetoptions = dict(locals or {}), dict(targetoptions or {})
        check_options(self.targetoptions)
        self.is_nogil = bool(self.targetoptions.get("nogil"))
        self._options = compile_options(self.targetoptions, self.locals)
        #: Whether it takes signatures that it has not been given.
        self._can_compile = True
        self._overloads: dict[object, Overload] = {}
        #: Taken when a caller was given its signatures, which made Numba compile this one too.
        self._pinned: Snapshot | None = None
        #: What its pickles know it by, and what Numba itself calls in its place.
        self._identity: str | None = None
        self._twin: Any = None
        #: For a generator function, what takes each step for Python.
        self._stepper: Dispatcher | None = None
        self._inlined: Dispatcher | None = None
        self._interpreted: FunctionType | None = None
        self._entries: dict[Form, Any] = {}
        self._pinned_by: list[Dispatcher] = []

    # Calls

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        plans = self._plans
        result = self._run_plans(plans, None, None, None, *arguments, **keywords)
        return self._call_without_plan(arguments, keywords) if result is plans else result

    _convention = __call__, None, None, None

    def _call_without_plan(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if self.targetoptions.get("forceobj"):
            return self._in_python()(*arguments, **keywords)
        given = (*arguments, *keywords.values())
        if (converted := plain(given)) is not given:
            named = zip(keywords, converted[len(arguments) :], strict=True)
            return self(*converted[: len(arguments)], **dict(named))
        if not self.py_func.__code__.co_flags & _IS_GENERATOR:
            call = self._prepare(arguments, keywords)
            if not call.found or call.found[0].specialisation.result != _GENERATOR:
                return backend("cpu").launch(call)
        from prelit.numba.generators import start

        return start(self, arguments, keywords)

    def _in_python(self) -> FunctionType:
        """What `forceobj=True` runs. As in Numba, it sees changes to globals, but not to cells."""
        self._interpreted = self._interpreted or with_frozen_cells(self.py_func)
        return self._interpreted

    def call_overload(self, overload: Overload, /, *arguments: Any) -> Any:
        """Call it with one signature, whatever the arguments' types. No plan of this is kept."""
        call, plans = self._prepare(plain(arguments), {}, overload), self._plans
        if call.found and call.found[0].specialisation.result == _GENERATOR:
            return self(*arguments)
        try:
            return backend("cpu").launch(call)
        finally:
            self._plans = plans

    def _prepare(
        self, arguments: tuple[Any, ...], keywords: dict[str, Any], chosen: Overload | None = None
    ) -> Call:
        """Make the call, and have its code in memory."""
        positional = [self._form_of(f"argument {n}", each) for n, each in enumerate(arguments)]
        named = [(name, self._form_of(f"`{name}`", each)) for name, each in keywords.items()]
        forms = bind(self.py_func, positional, named)
        with compile_lock():
            if self._pinned and self._can_compile and _key_of(forms) not in self._overloads:
                self._unpin(self._pinned)
            mark = len(_fresh)
            try:
                overload = chosen or self._choose(forms, checks_layouts=True)
                if isinstance(overload, str):
                    raise TypeError(overload)
                implementation = self._implement(overload)
                call = Call(self, arguments, keywords, implementation=implementation)
                if overload.is_declared and find_images(self.py_func.__module__):
                    from prelit.numba.general_calls import as_shipped

                    call = as_shipped(call, overload.parameters)
                backend_for(call)  # for its recording and registering; the arrays choose nothing
                backend("cpu").load(call)
                if call.found and (kind := call.found[-1].kind):
                    overload.arrivals.append(kind)
                if call.found and overload.result is None:
                    overload.found_result = call.found[0].specialisation.result
            except BaseException as error:
                _take_back(mark)
                self._note_failure(error, (*arguments, *keywords.values()))
                _raise_as_numba(error)
            finally:
                del _fresh[mark:]
        return call

    def _note_failure(self, error: BaseException, arguments: Sequence[Any]) -> None:
        if PRECOMPILE_FOLDER:
            from prelit.numba.ahead_of_time.observer import observer

            observer().note_failure(self.py_func, error, arguments)

    def _refusal(self, problem: str) -> Exception:
        from prelit.numba.errors import TypingError

        return TypingError(f"Cannot modify readonly array: {problem}")

    def _form_of(self, name: str, value: Any) -> Form:
        try:
            return form_of(value)
        except Unsupported as error:
            if not self._can_compile:
                return "opaque", "pyobject"
            from prelit.numba.errors import TypingError

            problem = f"{name} of {self.__name__}() is {error}"
            refusal = TypingError(f"{problem}: Cannot determine Numba type of {type(value)}")
            refusal.problem = f"an argument is {error}"
            self._note_failure(refusal, [value])
            raise refusal from None

    # Signatures

    def _answer(self, question: Any) -> Implementation | str:
        try:
            forms = bind(self.py_func, *question[:2])
        except TypeError as error:
            return f"{self.__name__}(): {error}"
        if BY_NAME in question and self.targetoptions.get("inline") == "always":
            return self._inlined_version()._answer(question[:2])
        overload = self._choose(forms, checks_layouts=False)
        return overload if isinstance(overload, str) else self._implement(overload)

    def _inlined_version(self) -> Dispatcher:
        """Numba copies only the body into a caller, so signatures and `locals` have no effect."""
        if self._inlined is None:
            self._inlined = Dispatcher(self.py_func, None, self.targetoptions)
        return self._inlined

    def _entry_for(self, form: Any) -> Any:
        """A pointer to it, for compiled code that knows it only by this function type."""
        if form not in self._entries:
            from prelit.numba.entries import make_entry

            self._entries[form] = make_entry(self, Dispatcher, form, is_for_c=False)
        return self._entries[form]

    def _identify(self) -> str:
        return fingerprint(self.py_func)

    def _choose(self, forms: Forms, checks_layouts: bool) -> Overload | str:
        key = _key_of(forms)
        if key in self._overloads:
            return self._overloads[key]
        if self._can_compile:
            return self._add(forms, None, is_declared=False)
        from prelit_abi.numba.casts import best_matches

        overloads = list(self._overloads.values())
        found = best_matches([each.parameters for each in overloads], forms, checks_layouts)
        shown = ", ".join(map(show_form, forms))
        if not found or (checks_layouts and ("opaque", "pyobject") in forms):
            return f"No matching definition for argument type(s) {shown}"
        if len(found) > 1 and checks_layouts:
            return f"Ambiguous overloading for {self.py_func} ({shown})"
        return overloads[found[0]]

    def _add(self, parameters: Forms, result: Form | None, is_declared: bool) -> Overload:
        key, snapshot = _key_of(parameters), self._pinned or Snapshot(self.py_func)
        overload = self._overloads[key] = Overload(parameters, result, snapshot, is_declared)
        return overload

    def _implement(self, overload: Overload) -> Implementation:
        if overload.implementation is None:
            options = self._options
            if overload.is_declared:
                options = options.with_signature(overload.parameters, overload.result)
            overload.implementation = Implementation((overload.snapshot.function, options))
            _fresh.append((self, _key_of(overload.parameters), overload))
        return overload.implementation

    def declare(self, signatures: Sequence[Any]) -> None:
        """Take just these signatures. Each is compiled when it is first called."""
        self.freeze()
        if self.targetoptions.get("forceobj"):
            self._in_python()
        for signature in signatures:
            self._declare(signature)
        self.disable_compile()

    def with_signature(self, parameters: Forms, result: Form | None) -> Dispatcher:
        """Another dispatcher of the same frozen function, which has only this signature."""
        other = Dispatcher(self.py_func, self.locals, self.targetoptions)
        other._pinned, other._can_compile = self._pinned, False
        other._add(parameters, result, is_declared=True)
        return other

    def result_for(self, parameters: Forms) -> Form | None:
        """What it returns for these types, which takes compiling it or loading its code."""
        from prelit.numba.inspection import compile_overload

        overload = self._overloads.get(parameters) or self._add(parameters, None, False)
        if overload.found_result is None:
            compile_overload(self, overload)
        return overload.found_result

    def _declare(self, signature: Any) -> Overload:
        from prelit.numba.signatures import normalize_signature

        arguments, result = normalize_signature(signature)
        parameters = tuple(each.form for each in arguments)
        known = self._overloads.get(_key_of(parameters))
        return known or self._add(parameters, result and result.form, is_declared=True)

    def freeze(self) -> None:
        """Freeze now what Numba would read now: this function's globals, and its callees'."""
        reached = {self}
        pending = [self]
        for each in pending:
            each._pinned = each._pinned or Snapshot(each.py_func)
            each._pinned_by.append(self)
            for value in each._pinned.values:
                for callee in value._versions() if isinstance(value, Dispatcher) else ():
                    if callee._can_compile and callee not in reached:
                        reached.add(callee)
                        pending.append(callee)

    def _versions(self) -> list[Dispatcher]:
        """Those that may serve a compiled caller."""
        is_inlined = self.targetoptions.get("inline") == "always"
        return [self, self._inlined_version()] if is_inlined else [self]

    def _unpin(self, pinned: Snapshot) -> None:
        """If a value has changed since, only the signatures that its callers use keep the old one.

        Nothing but compiling those callers tells which these are.
        """
        if Snapshot(self.py_func).has_values_of(pinned):
            return
        callers, self._pinned_by = self._pinned_by, []
        for caller in callers:
            with suppress(Exception):  # its own first call will raise this
                for signature in caller.signatures:
                    caller.compile(signature)
        self._pinned = None

    def _forget_plans(self) -> None:
        """An answer is about to change, so every caller must ask again."""
        if self._plans or any(each.implementation for each in self._overloads.values()):
            dispatch.generation["current"] = object()

    # The rest of Numba's interface

    def compile(self, sig: Any) -> Callable[..., Any]:
        """Compile for a signature now, or load that code."""
        from prelit.numba.inspection import compile_overload

        if self.targetoptions.get("forceobj"):
            return self._in_python()
        known = len(self._overloads)
        overload = self._declare(sig)
        if not self._can_compile and len(self._overloads) > known:
            del self._overloads[_key_of(overload.parameters)]
            raise RuntimeError("compilation disabled")
        try:
            return compile_overload(self, overload)
        except BaseException:
            if len(self._overloads) > known:
                self._overloads.pop(_key_of(overload.parameters), None)
            raise

    def recompile(self) -> None:
        """Read the globals and closure variables again, for all signatures so far."""
        self._forget_plans()
        self._options = compile_options(self.targetoptions, self.locals)
        self._identity = self._twin = self._inlined = self._interpreted = None
        self._entries = {}
        snapshot = Snapshot(self.py_func)
        self._pinned = None if self._can_compile else snapshot
        for overload in self._overloads.values():
            overload.snapshot, overload.implementation = snapshot, None

    def disable_compile(self, val: bool = True) -> None:
        self._forget_plans()
        self._can_compile = not val

    def enable_caching(self) -> None:
        """Every function is cached already."""

    @property
    def signatures(self) -> list[tuple[Any, ...]]:
        from prelit.numba.inspection import argument_types

        return list(map(argument_types, self._overloads.values()))

    @property
    def nopython_signatures(self) -> list[Signature]:
        return [each.signature for each in self.overloads.values()]

    @property
    def overloads(self) -> dict[tuple[Any, ...], Any]:
        from prelit.numba.inspection import CompileResult

        results = [CompileResult(self, each) for each in self._overloads.values()]
        return dict(zip(self.signatures, results, strict=True))

    def get_overload(self, sig: Any) -> Callable[..., Any]:
        from prelit.numba.signatures import normalize_signature

        entry_point: Callable[..., Any] = self.overloads[normalize_signature(sig)[0]].entry_point
        return entry_point

    dump = unsupported("Dispatcher.dump")
    get_annotation_info = unsupported("Dispatcher.get_annotation_info")
    get_metadata = unsupported("Dispatcher.get_metadata")
    inspect_asm = unsupported("Dispatcher.inspect_asm")
    inspect_cfg = unsupported("Dispatcher.inspect_cfg")
    inspect_disasm_cfg = unsupported("Dispatcher.inspect_disasm_cfg")
    inspect_llvm = unsupported("Dispatcher.inspect_llvm")
    inspect_types = unsupported("Dispatcher.inspect_types")
    parallel_diagnostics = unsupported("Dispatcher.parallel_diagnostics")

    @property
    def stats(self) -> Any:
        from prelit.numba.inspection import cache_statistics

        return cache_statistics(self._overloads.values())

    @property
    def _numba_type_(self) -> Any:
        """Numba itself asks for this when its code meets an object that it does not know."""
        from prelit.numba.drop_in.redirection import real_numba

        if (numba := real_numba()) is None:
            raise AttributeError("_numba_type_")
        from prelit.numba.drop_in.twins import twin_of

        return twin_of(self, numba)._numba_type_

    def __reduce__(self) -> Any:
        from prelit.numba.pickling import reduce  # which imports cloudpickle

        return reduce(self, Dispatcher)

    def __copy__(self) -> Dispatcher:
        return self  # as for a function

    def __deepcopy__(self, memo: object) -> Dispatcher:
        return self

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __repr__(self) -> str:
        return f"CPUDispatcher({self.py_func})"


def note_definition(kind: str, function: object, owner: object) -> None:
    """Tell `prelit precompile` or `prelit check` of a function, in a process of theirs."""
    if PRECOMPILE_FOLDER:
        from prelit.numba.ahead_of_time.observer import observer

        observer().note_definition(kind, function, owner)


def _key_of(forms: Forms) -> object:
    """A default need not be hashable, and is the same each time."""
    return tuple("omitted" if kind_of(form) == "omitted" else form for form in forms)


def _take_back(mark: int) -> None:
    """So that the next attempt sees the globals as they are then."""
    for dispatcher, key, overload in _fresh[mark:]:
        overload.implementation = None
        overload.snapshot.reopen()
        if not overload.is_declared:
            dispatcher._overloads.pop(key, None)


def _raise_as_numba(error: BaseException) -> NoReturn:
    from prelit.numba.errors import NumbaError, TypingError
    from prelit.tracebacks import hide_own_frames
    from prelit_abi.errors import CompileError

    if isinstance(error, CompileError) and not isinstance(error, NumbaError):
        cause, error = error.__cause__, TypingError(str(error)).with_traceback(error.__traceback__)
        hide_own_frames(error)
        raise error from cause
    raise error
