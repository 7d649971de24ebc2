"""What the ways to sign in have in common: their addresses, and the look of their pages."""

from collections.abc import Callable
from html import escape

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.responses import HTMLResponse, RedirectResponse
from starlette.types import Message, Send
from streamlit.url_util import make_url_path

SIGN_OUT = "auth/logout"  # where `st.logout` sends the browser

_NO_STORE = {"Cache-Control": "no-store"}
_STYLE = """
:root { color-scheme: light dark; font: 1rem/1.5 system-ui }
body { display: grid; place-items: center; min-height: 90vh }
main { width: min(22rem, 90vw); overflow-wrap: anywhere }
form { display: grid; gap: .8rem }
input { padding: .6rem; font: inherit }
button, a { display: block; padding: .6rem; border: 0; border-radius: .5rem; background: #0072B2; color: white;
  font: inherit; text-align: center; text-decoration: none; cursor: pointer }
"""


def url_path(route: str = "") -> str:
    """The path of a route on this server, under Streamlit's base path if it has one."""
    return make_url_path(st.get_option("server.baseUrlPath"), route)


def page(title: str, html: str, status: int) -> HTMLResponse:
    """A small page that needs nothing else from the server."""
    document = f"""<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width">
<link rel="icon" href="data:,">
<title>{escape(title)}</title>
<style>{_STYLE}</style>
<main><h1>Lesion Lab</h1>{html}</main>
</html>"""
    return HTMLResponse(document, status, _NO_STORE)


def redirect(url: str) -> RedirectResponse:
    """Send the browser on to `url`, with a GET."""
    return RedirectResponse(url, 303, _NO_STORE)


def editing_headers(send: Send, edit: Callable[[MutableHeaders], None]) -> Send:
    """Wrap `send` so that `edit` can change the headers of the response."""

    async def send_edited(message: Message) -> None:
        if message["type"] == "http.response.start":
            edit(MutableHeaders(scope=message))
        await send(message)

    return send_edited
