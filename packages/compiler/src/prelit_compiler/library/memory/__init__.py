"""The heap: raw addresses, blocks with counted references, and the runtime's own routines."""
