"""The GPU targets: `common` lowers a kernel for all of them, and each format has a folder."""
