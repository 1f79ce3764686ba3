"""The source of the shared code: Python that emits the LLVM IR of the launcher and the pool."""
