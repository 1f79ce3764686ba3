"""Print a table that is both Markdown and readable as it stands."""

from prelit_harness.render.markdown import aligned_table


def print_table(title, headings, rows):
    print(f"\n### {title}\n\n{aligned_table(headings, rows)}", flush=True)
