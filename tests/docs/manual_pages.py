"""Read the manual's Markdown: its code blocks, links, anchors and references to the source."""

import functools
import pkgutil
import re
import subprocess
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]

#: A source file, a folder with its closing slash, or anything under a top-level folder.
SOURCE_PATH = re.compile(
    r"[\w.-][\w./-]*(\.(py|c|yml|ini)|/)|(\.ci|benchmarks|ci|docs|examples|packages|tests)/[\w./-]+"
)
DOTTED_NAME = re.compile(r"prelit(_[a-z]+)?(\.\w+)+")
#: These look like the above, and are on the reader's own machine.
READERS_PATHS = {"__prelit__/", "blur.py", "conftest.py"}


class Block(NamedTuple):
    language: str
    text: str
    line: int  # the number of lines above its text


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page):
    return [
        Block(token.info.strip(), token.content, token.map[0] + 1)
        for token in tokens(page)
        if token.type in ("fence", "code_block", "html_block")
    ]


def links(page):
    return [
        unquote(child.attrs["href" if child.type == "link_open" else "src"])
        for token in tokens(page)
        for child in token.children or ()
        if child.type in ("link_open", "image")
    ]


def anchors(page):
    """The names that GitHub gives to a page's headings."""
    found, stream = set(), tokens(page)
    for opening, heading in pairwise(stream):
        if opening.type == "heading_open":
            text = "".join(child.content for child in heading.children)
            name = stem = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            repeats = 0
            while name in found:
                repeats += 1
                name = f"{stem}-{repeats}"
            found.add(name)
    return found


def broken_links(page):
    """A link to another site counts, as no test can follow it."""
    broken = []
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


def code_spans(page):
    return [
        child.content
        for token in tokens(page)
        for child in token.children or ()
        if child.type == "code_inline"
    ]


@functools.cache
def project_files():
    """Each path from the root, with a leading slash. Files that git ignores are left out."""
    command = "git", "ls-files", "--cached", "--others", "--exclude-standard"
    listing = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    return [f"/{name}" for name in listing.stdout.splitlines() if (ROOT / name).exists()]


def path_exists(path):
    """A page may leave out a path's leading folders."""
    return any(f"/{path.rstrip('/')}/" in f"{file}/" for file in project_files())


def name_exists(name):
    try:
        pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return False
    return True


def stale_references(page):
    """The source paths and dotted names that a page gives, and the project does not have."""
    spans = [span for span in code_spans(page) if span not in READERS_PATHS]
    return [
        span
        for span in spans
        if (SOURCE_PATH.fullmatch(span) and not path_exists(span))
        or (DOTTED_NAME.fullmatch(span) and not name_exists(span))
    ]
