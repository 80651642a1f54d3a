"""Other people's Markdown as HTML that runs nothing and fetches nothing."""

import re
from collections.abc import Sequence
from html import escape

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token

from injectlab.display import CLASSES

# A relative link would lead into the reader's own Jupyter server.
_SAFE_URL = re.compile(r"(https?://|mailto:).{1,1000}", re.IGNORECASE)


def to_html(markdown: str) -> str:
    """Draw CommonMark, with tables and strikethrough.

    Raw HTML stays text, and so does a link to anything but a web or mail address. An image becomes
    a link, because fetching it would tell its server who reads the text.
    """
    parser = _SafeMarkdown("js-default", {"maxNesting": 32}, renderer_cls=_SafeRenderer)
    return f'<div class="{CLASSES}">{parser.render(markdown)}</div>'


class _SafeMarkdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return _SAFE_URL.fullmatch(url) is not None


class _SafeRenderer(RendererHTML):
    is_in_link = False

    def link_open(self, tokens: Sequence[Token], idx: int, *_: object) -> str:
        self.is_in_link = True
        return _anchor(tokens[idx].attrs["href"])

    def link_close(self, *_: object) -> str:
        self.is_in_link = False
        return "</a>"

    def image(self, tokens: Sequence[Token], idx: int, *_: object) -> str:
        image = tokens[idx]
        label = escape(f"[image: {image.content}]" if image.content else "[image]")
        return label if self.is_in_link else f"{_anchor(image.attrs['src'])}{label}</a>"


def _anchor(url: object) -> str:
    if not _SAFE_URL.fullmatch(str(url)):  # The parser lets an empty address through.
        return "<a>"
    return f'<a href="{escape(str(url))}" target="_blank" rel="noopener noreferrer nofollow">'
