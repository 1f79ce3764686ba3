"""Run a GPU's final LLVM IR on the CPU, and refuse what a GPU would get wrong.

A dialect such as `nvvm` replaces its intrinsics with those of `primitives`, and defines
`void @start(ptr arguments)`, which binds the kernel's arguments and calls it. `host` compiles the
result, and `runtime` runs it. These are faults:

- an access that is less aligned than it says, or outside the memories of its address space;
- a barrier, shuffle or ballot that not all of its threads reach, at the same instruction.

Fresh memory holds junk, and threads run backwards. Races are not detected.
"""
