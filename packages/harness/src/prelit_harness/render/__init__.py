"""Show results.

`summaries` puts a result into words and tables, a `Summary`, which `terminal`, `markdown` and
`html` each lay out in their own way.
"""
