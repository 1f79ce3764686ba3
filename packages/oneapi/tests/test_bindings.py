"""A C compiler checks each bound function, structure and constant against ze_api.h."""

import ctypes
import re
import subprocess

import pytest

from prelit_oneapi import api, structures
from prelit_test_support import tools

STRUCTURES = [
    each
    for each in vars(structures).values()
    if isinstance(each, type) and each.__name__.startswith("ze_")
]
CONSTANTS = {name: value for name, value in vars(api).items() if name.startswith("ZE_")}
IS_POINTER = "__builtin_classify_type(*({}*)0) == __builtin_classify_type((void*)0)"


@pytest.fixture(scope="module")
def header():
    command = [tools.find("cc"), "-E", "-P", tools.find("ze_api.h")]
    return subprocess.check_output(command, text=True)


def false_claims(claims):
    source = f'#include "{tools.find("ze_api.h")}"\n#include <stddef.h>\n'
    source += "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims)
    command = [tools.find("cc"), "-fsyntax-only", "-xc", "-"]
    return subprocess.run(command, input=source, text=True, capture_output=True).stderr


def type_claims(declared, bound):
    if issubclass(bound, ctypes.Structure):
        yield f"__builtin_types_compatible_p({declared}, {bound.__name__})"
        return
    yield f"sizeof({declared}) == {ctypes.sizeof(bound)}"
    if issubclass(bound, ctypes.Array):
        return
    is_typed = issubclass(bound, ctypes._Pointer)
    is_pointer = is_typed or bound in (ctypes.c_void_p, ctypes.c_char_p)
    yield f"({IS_POINTER.format(declared)}) == {int(is_pointer)}"
    if is_typed:
        yield from type_claims(f"__typeof__(*({declared})0)", bound._type_)


def function_claims(header, name, signature):
    (parameters,) = re.findall(rf"ze_result_t\s+{name}\(([^)]*)\)", header)
    declared = [re.sub(r"\w+$", "", each.strip()) for each in parameters.split(",")]
    yield f"{len(declared)} == {len(signature)}"
    for pair in zip(declared, signature, strict=False):
        yield from type_claims(*pair)


def structure_claims(structure):
    name = structure.__name__
    yield f"sizeof({name}) == {ctypes.sizeof(structure)}"
    for field, bound in structure._fields_:
        yield f"offsetof({name}, {field}) == {getattr(structure, field).offset}"
        yield from type_claims(f"__typeof__((({name}*)0)->{field})", bound)
    if issubclass(structure, structures.Tagged):
        yield f"ZE_STRUCTURE_TYPE_{name[3:-2].upper()} == {structure().stype}"


def test_functions(header):
    claims = [c for each in api.SIGNATURES.items() for c in function_claims(header, *each)]
    assert false_claims(claims) == ""


def test_structures():
    assert len(STRUCTURES) == 15
    assert false_claims(claim for each in STRUCTURES for claim in structure_claims(each)) == ""


def test_constants(header):
    constants = CONSTANTS | {f"ZE_RESULT_ERROR_{name}": code for code, name in api.ERRORS.items()}
    if "ZE_COMMAND_QUEUE_FLAG_IN_ORDER" not in header:  # Debian's is of version 1.4
        del constants["ZE_COMMAND_QUEUE_FLAG_IN_ORDER"]
    assert false_claims(f"{name} == {value}" for name, value in constants.items()) == ""


@pytest.mark.parametrize(
    "signature",
    [
        (ctypes.c_void_p,),
        (ctypes.c_uint64, ctypes.POINTER(ctypes.c_uint32)),
        (ctypes.c_void_p, ctypes.POINTER(ctypes.c_uint64)),
        (ctypes.c_void_p, ctypes.POINTER(structures.DriverProperties)),
    ],
)
def test_a_wrong_signature_is_noticed(header, signature):
    claims = function_claims(header, "zeDriverGetApiVersion", signature)
    assert "assert" in false_claims(claims)


@pytest.mark.parametrize("name", ["level-zero", "debian-level-zero"])
def test_new_and_old_loaders_have_every_function(name):
    loader = api.Loader(str(tools.find(name)))
    assert all(loader.function(name) for name in api.SIGNATURES)
