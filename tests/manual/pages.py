"""The manual's pages, read as GitHub reads them."""

import re
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
REFERENCE = ROOT / "docs/reference"


def name_of(path):
    return str(path.relative_to(ROOT))


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def blocks(page):
    """Each code block's language, text and line. An indented one has no language."""
    return [
        (token.info, token.content, token.map[0] + 1)
        for token in tokens(page)
        if token.type in ("fence", "code_block")
    ]


def links(page):
    """The file and the anchor of each link and image that stays in the project."""
    spans = (span for token in tokens(page) for span in token.children or [])
    urls = (urlsplit(url) for span in spans if (url := span.attrGet("href") or span.attrGet("src")))
    return [
        ((page.parent / unquote(url.path)).resolve() if url.path else page, url.fragment)
        for url in urls
        if not url.scheme
    ]


@cache
def anchors(page):
    found, seen = set(), Counter()
    for opening, heading in zip(tokens(page), tokens(page)[1:], strict=False):
        if opening.type == "heading_open":
            text = "".join(span.content for span in heading.children)
            anchor = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            found.add(f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor)
            seen[anchor] += 1
    return found
