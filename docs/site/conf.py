"""Sphinx's settings for the manual, which `tox -e docs` builds.

The source folder is the root of the repository, so that the relative links which work in the
repository also work on the site. The README is the site's first page.
"""

from pathlib import Path

from markdown_it import MarkdownIt

import prelit

project = "prelit"
release = prelit.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc"]
root_doc = "README"
include_patterns = ["*.md", "docs/**"]
exclude_patterns = ["docs/site"]
nitpicky = True
myst_heading_anchors = 3
smartquotes = False  # it would turn the two hyphens of an option into a dash

default_role = "code"  # docstrings mark code with single backticks, as Markdown does
autodoc_preserve_defaults = True
autodoc_typehints = "none"  # most are `Any`, and the others name private modules
autodoc_default_options = {"undoc-members": True}  # or a listed member could vanish in silence
toc_object_entries = False

html_theme = "furo"
html_title = f"prelit {release}"
html_extra_path = ["index.html"]
html_static_path = ["manual.css"]
html_css_files = ["manual.css"]
html_copy_source = False
html_show_copyright = False


def navigation(readme: str) -> str:
    """Make a section of the sidebar from each table whose rows start with links.

    The order of the pages then stands in one place, and the README needs no Sphinx directives.
    """
    sections: dict[str, list[str]] = {}
    tokens = MarkdownIt("commonmark").enable("table").parse(readme)
    for row, cell, content in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if row.type != "tr_open":
            continue
        if cell.type == "th_open":
            caption = content.content
        elif content.children and content.children[0].type == "link_open":
            page = Path(content.children[0].attrs["href"]).with_suffix("")
            sections.setdefault(caption, []).append(page.as_posix())
    return "".join(
        "\n".join(["\n```{toctree}", ":hidden:", f":caption: {caption}", "", *pages, "```\n"])
        for caption, pages in sections.items()
    )


def add_navigation(app, page, source):
    if page == root_doc:
        source[0] += navigation(source[0])


def setup(app):
    app.connect("source-read", add_navigation)
