"""JAX."""

PACKAGES = ("jax", "jaxlib")
CACHE_VARIABLE = "JAX_COMPILATION_CACHE_DIR"
# By default JAX keeps only what took a second to compile, and a warm start would be a cold one.
VARIABLES = {"JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
