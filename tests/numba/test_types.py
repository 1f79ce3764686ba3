"""`numba.types`, signatures and `typeof`. The expected texts are those of Numba 0.68."""

import enum
import pickle
from collections import namedtuple

import numpy as np
import pytest

from prelit import CompileError, numba
from prelit.numba import config, types
from prelit.numba.signatures import normalize_signature
from prelit.numba.typeof import as_dtype, as_numba_type

Point = namedtuple("Point", "x y")
Colour = enum.IntEnum("Colour", "RED")

VALUES = [
    (True, "bool"),
    (1 << 63, "uint64"),
    (np.complex64(1), "complex64"),
    ("text", "unicode_type"),
    (None, "none"),
    ((), "Tuple()"),
    ((1, 2), "UniTuple(int64 x 2)"),
    ((1, 2.0), "Tuple(int64, float64)"),
    (Point(1, 2), "Point(int64 x 2)"),
    (Point(1, 2.0), "Point(int64, float64)"),
    ([1.0], "reflected list(float64)<iv=None>"),
    ({1}, "reflected set(int64)"),
    (np.zeros((2, 3), "f4").T, "array(float32, 2d, F)"),
    (np.broadcast_to(1, (2, 2)), "readonly array(int64, 2d, A)"),
    (np.dtype("u1"), "dtype(uint8)"),
    (np.float32, "class(float32)"),
    (Colour.RED, "IntEnum<int64>(Colour)"),
    (slice(1, 2, 3), "slice<a:b:c>"),
    (np.zeros(1, "i4,f8")[0], "Record(f0[type=int32;offset=0],f1[type=float64;offset=4];12;False)"),
]
EXPRESSIONS = [
    ("f8[:, ::1]", "array(float64, 2d, C)"),
    ("intc[::1, :]", "array(int32, 2d, F)"),
    ("b1[:].copy(readonly=True)", "readonly array(bool, 1d, A)"),
    ("Tuple([i8, i8])", "UniTuple(int64 x 2)"),
    ("optional(f4)", "OptionalType(float32)"),
    ("DictType(string, ListType(u1))", "DictType[unicode_type,ListType[uint8]]<iv=None>"),
    ("FunctionType(f8(f8, i4))", "FunctionType[float64(float64, int32)]"),
    ("CPointer(f8)", "float64*"),
    ("voidptr", "void*"),
    ("literal(1)", "Literal[int](1)"),
    ("literal(True)", "Literal[bool](True)"),
    ("Omitted(2.0)", "omitted(default=2.0)"),
    ("TypeRef(f8[:])", "typeref[array(float64, 1d, A)]"),
]


@pytest.mark.parametrize(("value", "name"), VALUES, ids=[name for _, name in VALUES])
def test_typeof(value, name):
    found = numba.typeof(value)
    assert str(found) == name and types.from_form(found.form) == found


@pytest.mark.parametrize(("expression", "name"), EXPRESSIONS)
def test_a_type_is_made_once(expression, name):
    made = eval(expression, {}, vars(types))
    assert str(made) == name
    assert types.from_form(made.form) is made is pickle.loads(pickle.dumps(made))


@pytest.mark.sweep
def test_numba_gives_the_same_names():
    real = pytest.importorskip("numba")
    assert [str(real.typeof(value)) for value, _ in VALUES] == [name for _, name in VALUES]
    for expression, name in EXPRESSIONS:
        assert str(eval(expression, {}, vars(real.types))) == name


def test_types_that_only_look_alike_differ():
    assert types.literal(1) != types.literal(True) and types.Omitted(1) != types.Omitted(1.0)
    assert types.Tuple([types.literal(1), types.f8]) != types.Tuple([types.literal(True), types.f8])
    assert types.Omitted([]) != types.Omitted([])
    assert types.unliteral(types.literal(1)) is types.int64 > types.int8


@pytest.mark.parametrize("value", [object(), [], 1 << 64, np.zeros(1, ">f8")])
def test_a_value_without_a_type(value):
    with pytest.raises(ValueError, match="Cannot"):
        numba.typeof(value)


@pytest.mark.parametrize("name", ["?", "u2", "c16", "M8[ns]", "m8", "S3", "U3", "i1,(2,3)f4"])
def test_dtypes_go_there_and_back(name):
    assert as_dtype(numba.from_dtype(np.dtype(name))) == np.dtype(name)


def test_annotations():
    expected = types.DictType(types.string, types.Optional(types.UniTuple(types.f8, 2)))
    assert as_numba_type(dict[str, tuple[float, float] | None]) is expected
    with pytest.raises(numba.TypingError):
        as_numba_type(int | str)


def test_calling_a_type_casts_or_makes_a_signature():
    assert type(numba.float32(1)) is np.float32
    expected = (numba.f8[:], numba.i4), numba.void
    assert normalize_signature(numba.void(numba.f8[:], numba.i4)) == expected
    assert normalize_signature("void(float64[:], intc)") == expected
    assert numba.typeof(np.dtype(float))[:] == numba.float64[:]
    assert normalize_signature("i8,") == ((numba.i8,), None)
    for wrong in ("f8", (float,), [numba.f8]):
        with pytest.raises(TypeError, match="invalid"):
            normalize_signature(wrong)


def test_a_typing_error_is_a_compile_error_too():
    error = pickle.loads(pickle.dumps(numba.NumbaValueError("wrong")))
    assert isinstance(error, CompileError) and (str(error), error.msg) == ("wrong", "wrong")


def test_reloading_takes_only_the_variables_that_changed(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(config, "THREADING_LAYER", "tbb")
        patch.setenv("NUMBA_BOUNDSCHECK", "0")
        patch.setenv("NUMBA_DISABLE_JIT", "no")
        with pytest.warns(RuntimeWarning, match="NUMBA_DISABLE_JIT is 'no'"):
            config.reload_config()
        assert (config.THREADING_LAYER, config.BOUNDSCHECK, config.DISABLE_JIT) == ("tbb", 0, 0)
    config.reload_config()
    assert config.BOUNDSCHECK is None
