"""Apple's GPUs as a target. AIR is LLVM 14 bitcode with `air.*` calls, in a metallib file.

LLVM has no code generator for it, so the passes here do that work on the optimised IR. `target`
lists them in order.
"""
