"""Run hand-written LLVM IR on this machine, where all address spaces are the same memory."""

import ctypes

import llvmlite.binding as llvm


def call(code, name, *addresses):
    """Call a function, from text or bitcode, whose parameters are all pointers."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    parse = llvm.parse_assembly if isinstance(code, str) else llvm.parse_bitcode
    module = parse(code, llvm.create_context())
    module.verify()
    module.triple = llvm.get_process_triple()
    machine = llvm.Target.from_triple(module.triple).create_target_machine(opt=0)
    with llvm.create_mcjit_compiler(module, machine) as engine:
        engine.finalize_object()
        prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(addresses))
        prototype(engine.get_function_address(name))(*addresses)
