"""The limits of the language. docs/language.md states them."""

CALL_DEPTH = 32
NESTING = 200
UNROLLED_ITERATIONS = 4096
CONSTANT_BITS = 4096  # of an int that is computed from constants
OPERATIONS = 200_000
INFERENCE_STEPS = 100_000
LOCAL_BYTES = 16 << 20
PRIVATE_BYTES = 1 << 20
