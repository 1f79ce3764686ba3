"""Taichi."""

PACKAGES = ("taichi",)
CACHE_VARIABLE = "TI_OFFLINE_CACHE_FILE_PATH"
# The check for a newer version goes to the network, and writes in the home folder.
VARIABLES = {"TI_SKIP_VERSION_CHECK": "ON"}
