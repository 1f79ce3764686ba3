"""What the GPU targets share: one work-item to a thread, and errors without traps.

`target` holds all that a GPU target supplies. Pointers are integers up to the access itself, so no
format ever sees a `phi` or `select` of pointers.
"""
