"""The CPU target, which runs neighbouring work-items in the lanes of a vector.

`entry` loops over groups and vectors. Inside, `control` turns divergent control flow into masks,
and `operations`, `memory` and `subgroups` lower the rest, all through the state in `emitter`.
"""
