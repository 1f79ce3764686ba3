"""The limits of the language. docs/language.md states them."""

CALL_DEPTH = 500
#: How often a function may be nested in itself with other types or constants each time.
SPECIALISED_RECURSION = 32
UNROLLED_ITERATIONS = 4096
CONSTANT_BITS = 4096  # of an int that is computed from constants
LOCAL_BYTES = 16 << 20
PRIVATE_BYTES = 1 << 20

# These hold for each function.
NESTING = 200
OPERATIONS = 200_000
INFERENCE_STEPS = 100_000
INSTANCES = 4096


def too_many_operations() -> str:
    return (
        "with its helpers inlined and its loops unrolled, this is over the limit of "
        f"{OPERATIONS:,} operations"
    )
