"""Stand-ins for NVVM's intrinsics, with the meanings that the PTX ISA gives them."""

from prelit_llvm.ir.editing import Editor, replace_uses, rewrite
from prelit_llvm.ir.nodes import Operand
from prelit_llvm.ir.reader import read_module
from prelit_llvm.ir.types import pointer_in
from prelit_test_support.constant_expressions import expand_constant_expressions
from prelit_test_support.gpus.executor import primitives
from prelit_test_support.gpus.executor.host import Memory, compile_module

_SHARED = 3
_SPACES = {
    0: ~Memory(0),
    1: Memory.DEVICE | Memory.CONSTANT,
    _SHARED: Memory.LOCAL,
    4: Memory.CONSTANT,
    5: Memory.PRIVATE,
}
_SMALLEST_NORMAL = Operand("float", "0x3810000000000000")
_REGISTERS = {"tid": "thread", "ctaid": "group", "ntid": "group_size", "nctaid": "group_count"}


def compile_kernel(text):
    """Compile `ptx_kernel void @kernel(ptr byval)` into a library for `running.Executable`."""
    module = read_module(text)
    expand_constant_expressions(module)
    kernel = module.functions.pop("@kernel")
    (block,) = kernel.parameters
    assert "ptx_kernel" in kernel.prefix
    assert any(each.startswith("byval") for each in block.attributes)
    # Read in place, a write to the block and a read past its end are faults.
    kernel.name, kernel.prefix, block.attributes = "@start", (), ()
    module.functions[kernel.name] = kernel
    _bind_shared_memory(module, kernel)
    rewrite(module, _stand_in)
    rewrite(module, _flush_atomic_sum)
    return compile_module(module, _SPACES)


def _bind_shared_memory(module, kernel):
    editor = Editor(module, kernel)
    for variable in [each for each in module.variables.values() if each.space == _SHARED]:
        assert variable.initialiser is None, "only dynamic shared memory has a stand-in"
        address = primitives.local_memory(editor, pointer_in(_SHARED))
        replace_uses(kernel, {module.variables.pop(variable.name).name: address})
    kernel.blocks[0].instructions[:0] = editor.output


def _stand_in(editor, call):
    if not call.callee.startswith("@llvm.nvvm."):
        return None
    match call.callee.split(".")[2:], call.arguments:
        case ["read", "ptx", "sreg", register, axis], []:
            return primitives.position(editor, _REGISTERS[register], "xyz".index(axis))
        case ["read", "ptx", "sreg", "laneid"], []:
            return primitives.position(editor, "warp", 0)
        case (["barrier0"], []) | (
            ["barrier", "cta", "sync", "aligned", "all"],
            [Operand(text="0")],
        ):
            return primitives.barrier(editor)
        # 31 is the operand that makes the whole warp one segment.
        case ["shfl", "sync", "idx", "i32" | "f32"], [mask, value, lane, Operand(text="31")]:
            return primitives.shuffle(editor, value, lane, mask)
        case ["vote", "ballot", "sync"], [mask, vote]:
            return primitives.ballot(editor, vote, mask)
    raise NotImplementedError(f"{call.callee} has no stand-in for these arguments")


def _flush_atomic_sum(editor, atomic):
    """In global memory, atom.add.f32 flushes subnormals. No other thread runs meanwhile."""
    if (atomic.predicate, atomic.type) != ("fadd", "float"):
        return None
    pointer, term = atomic.operands
    if pointer.type == pointer_in(_SHARED):
        return None

    def flushed(value):
        size = editor.call("float", "@llvm.fabs.f32", value)
        is_tiny = editor.emit("fcmp", "i1", size, _SMALLEST_NORMAL, predicate="olt")
        zero = editor.emit("fmul", "float", value, Operand("float", "0.0"))
        return editor.emit("select", "float", is_tiny, zero, value)

    old = editor.emit("load", "float", pointer, alignment=4)
    total = editor.emit("fadd", "float", flushed(old), flushed(term))
    editor.emit("store", "void", flushed(total), pointer, alignment=4)
    return old
