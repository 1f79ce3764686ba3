"""The CPU back-end: work-items in SIMD lanes, work-groups on threads."""
