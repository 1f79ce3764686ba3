"""The limits of the language. docs/language.md states them."""

CALL_DEPTH = 32
NESTING = 200
UNROLLED_ITERATIONS = 4096
OPERATIONS = 200_000
LOCAL_BYTES = 16 << 20
PRIVATE_BYTES = 1 << 20
