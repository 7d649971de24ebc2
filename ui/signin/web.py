"""What the ways to sign in have in common: their addresses, and the look of their pages."""

from html import escape
from http import HTTPStatus
from typing import NamedTuple

import streamlit as st
from starlette.responses import HTMLResponse, RedirectResponse

SIGN_OUT = "auth/logout"
DAY_SECONDS = 24 * 3600
NO_STORE = {"Cache-Control": "no-store"}

_STYLE = """
:root { color-scheme: light dark; font: 1rem/1.5 system-ui }
body { display: grid; place-items: center; min-height: 90vh }
main { width: min(22rem, 90vw); overflow-wrap: anywhere }
form { display: grid; gap: .8rem }
input { padding: .6rem; font: inherit }
button, a { display: block; padding: .6rem; border: 0; border-radius: .5rem; background: #0072B2; color: white;
  font: inherit; text-align: center; text-decoration: none; cursor: pointer }
"""


class Person(NamedTuple):
    """Someone who has signed in. A shared password tells neither a name nor an address."""

    name: str = ""
    email: str = ""


def url_path(route: str = "") -> str:
    """Return the path of a route on this server, under Streamlit's base path if it has one."""
    base = st.get_option("server.baseUrlPath").strip("/")
    if base:
        return f"/{base}/{route}"
    return f"/{route}"


def page(title: str, html: str, status: int) -> HTMLResponse:
    """Make a small page that needs nothing else from the server."""
    document = f"""<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width">
<link rel="icon" href="data:,">
<title>{escape(title)}</title>
<style>{_STYLE}</style>
<main><h1>Lesion Lab</h1>{html}</main>
</html>"""
    return HTMLResponse(document, status, NO_STORE)


def redirect(url: str) -> RedirectResponse:
    """Send the browser on to `url`, with a GET."""
    return RedirectResponse(url, HTTPStatus.SEE_OTHER, NO_STORE)
