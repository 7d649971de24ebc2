"""How the API's objects show in a notebook. Users' text stays text there too."""

import html
from collections.abc import Iterable

import pandas as pd

_MOST_ROWS = 40


def card(heading: str, lines: Iterable[str] = (), table: pd.DataFrame | None = None) -> str:
    """Write a heading, lines of text and a table as HTML."""
    text = "<br>".join([f"<strong>{html.escape(heading)}</strong>", *map(html.escape, lines)])
    body = ""
    if table is not None:
        body = table.to_html(index=False, border=0, max_rows=_MOST_ROWS)
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{text}</p>{body}</div>'  # else $ would open a formula
