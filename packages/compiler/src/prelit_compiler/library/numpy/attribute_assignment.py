"""Assign to an array's `real`, `imag`, `flat` and `shape`.

An array is a value here, and has no identity. So `a.shape = n` can only give the variable a new
view. That is what Python does too, if nothing else refers to the same object.
"""

from __future__ import annotations

import ast
import operator
from types import ModuleType

import numpy as np

from prelit_compiler.frontend.attributes import get_attribute, set_attribute
from prelit_compiler.frontend.expressions import bind, evaluate
from prelit_compiler.frontend.frame import Frame
from prelit_compiler.frontend.messages import require
from prelit_compiler.frontend.tables import method
from prelit_compiler.library.arrays.views import View, write
from prelit_compiler.library.numpy.reshaping import completed_shape, reshaped_view
from prelit_compiler.types.arrays import dtype_of
from prelit_compiler.types.values import NONE, Typed, compound

_OPERATIONS = ast.BinOp, ast.UnaryOp, ast.Compare
#: The functions and methods that always give a new object.
_MAKERS = {
    *("arange", "array", "copy", "empty", "empty_like", "eye", "flatten", "full", "full_like"),
    *("linspace", "ones", "ones_like", "ravel", "repeat", "tile", "zeros", "zeros_like"),
}
#: The attributes that keep no reference to the object.
_HARMLESS = {"T", "copy", "dtype", "fill", "max", "mean", "min", "ndim", "shape", "size", "sum"}


@method(set_attribute, np.ndarray)
def _set(frame: Frame, array: Typed, name: str, value: Typed) -> None:
    view = View.of(array)
    if name == "shape":
        _set_shape(frame, view, value)
    elif name == "flat":
        everything = compound("slice", [NONE] * 3)
        frame.apply(operator.setitem, get_attribute(frame, array, name), everything, value)
    elif name == "real" or (name == "imag" and dtype_of(view.element).kind == "c"):
        write(frame, View.of(get_attribute(frame, array, name)), value)
    else:
        raise frame.error(f"{frame.kind_of_code} cannot set an attribute of {array.type}")


def _set_shape(frame: Frame, view: View, shape: Typed) -> None:
    variable = frame.node.value if isinstance(frame.node, ast.Attribute) else None
    if not isinstance(variable, ast.Name) or frame.loops or not _is_only_name(frame, variable):
        problem = "`.shape` can be assigned only outside loops, to a new array that has one name"
        raise frame.error(problem, "write a = a.reshape(...)")
    result, exists = reshaped_view(frame, view, completed_shape(frame, view, shape))
    require(frame, exists, AttributeError, "Incompatible shape for in-place modification.")
    bind(frame, variable.id, result.as_array())


def _is_only_name(frame: Frame, variable: ast.Name) -> bool:
    """Whether, up to this statement, it has held only new objects and has handed none on."""
    function, name = frame.scope.node, variable.id
    parameters = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    if name in parameters or name not in frame.scope.locals:
        return False
    parents = {child: node for node in ast.walk(function) for child in ast.iter_child_nodes(node)}
    statement: ast.AST = variable
    while not isinstance(statement, ast.stmt):
        statement = parents[statement]
    for node, parent in parents.items():
        if not isinstance(node, ast.Name) or node.id != name:
            continue
        if node.lineno > (statement.end_lineno or statement.lineno):
            continue
        if isinstance(node.ctx, ast.Load):
            if not _is_harmless(frame, node, parent):
                return False
        elif not isinstance(parent, ast.AugAssign):
            is_unpacked = isinstance(parent, ast.Tuple)
            parent = parents[parent] if is_unpacked else parent
            if not (isinstance(parent, ast.Assign) and len(parent.targets) == 1):
                return False
            if not _is_new(frame, parent.value, is_unpacked):
                return False
    return True


def _has_objects(frame: Frame, node: ast.AST) -> bool:
    """Whether a user's class may take part, whose methods could keep or return any array."""
    names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
    return any(x.id in frame.variables and frame.variables[x.id].is_record for x in names)


def _is_harmless(frame: Frame, use: ast.Name, parent: ast.AST) -> bool:
    if isinstance(parent, ast.Attribute):
        return parent.attr in _HARMLESS
    if isinstance(parent, ast.Call):
        return isinstance(parent.func, ast.Name) and parent.func.id == "len"
    return isinstance(parent, (*_OPERATIONS, ast.Subscript)) and not _has_objects(frame, parent)


def _is_new(frame: Frame, node: ast.expr, is_unpacked: bool) -> bool:
    """If it `is_unpacked`, it must not be a tuple or a list of older arrays."""
    if _has_objects(frame, node):
        return False
    if isinstance(node, ast.Subscript):
        if isinstance(node.slice, ast.Tuple):
            return any(isinstance(each, ast.Slice) for each in node.slice.elts)
        return isinstance(node.slice, ast.Slice) and not is_unpacked
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        owner = node.func.value
        if isinstance(owner, ast.Name) and owner.id not in frame.scope.locals:
            found = evaluate(frame, owner).object
            if isinstance(found, ModuleType | type) and found is not np:
                return False
        shares = any(keyword.arg == "copy" for keyword in node.keywords)
        return node.func.attr in _MAKERS and not shares and not is_unpacked
    return isinstance(node, _OPERATIONS) and not is_unpacked
