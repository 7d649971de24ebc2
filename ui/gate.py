"""Who may reach the server. It stands before every route: pages, the websocket, uploads and media."""

import asyncio
import hmac
import ipaddress
import json
import os
import secrets
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import streamlit as st
from itsdangerous import BadSignature, TimestampSigner
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from core.errors import UserError

_COOKIE, _LIFETIME = "lesionlab", 7 * 24 * 3600
_OIDC_ROUTES = ("/auth/login", "/oauth2callback")
_FORM = """<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">
<title>Sign in to Lesion Lab</title>
<body style="color-scheme: light dark; background: Canvas; color: CanvasText; font: 1rem system-ui;
display: grid; place-items: center; min-height: 90vh">
<form method="post" style="display: grid; gap: .8rem; width: 18rem"><h1>Lesion Lab</h1>
<label for="password">The lab's password</label>
<input id="password" name="password" type="password" autocomplete="current-password" autofocus required
style="padding: .6rem">
<button style="padding: .6rem">Sign in</button><p role="alert">{}</p></form></html>"""


def shared() -> bool:
    return os.environ.get("LESIONLAB_SHARE") == "1"


def allowed_folders() -> list[Path] | None:
    """The folders that browser users may import from. None, on a private server only, allows all."""
    folders = [
        Path(text).expanduser().resolve() for text in os.environ.get("LESIONLAB_ALLOW", "").split(os.pathsep) if text
    ]
    return folders if folders or shared() else None


def sign_in_method() -> str:
    if password := os.environ.get("LESIONLAB_PASSWORD"):
        if len(password) < 8:
            raise UserError("LESIONLAB_PASSWORD needs at least 8 characters.")
        return "password"
    if st.secrets.load_if_toml_exists() and "auth" in st.secrets:
        return "oidc"
    raise UserError(
        "Sharing needs sign-in. Set LESIONLAB_PASSWORD, or configure OIDC under [auth] in .streamlit/secrets.toml."
    )


def _is_loopback(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self._method = sign_in_method() if shared() else ""
        self._signer = TimestampSigner(secrets.token_bytes(32))  # a restart signs everyone out
        self._guessing = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or self._admits(HTTPConnection(scope)):
            await self.app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose(1008)(scope, receive, send)
        else:
            response = await self._refusal(Request(scope, receive))
            response.headers["Cache-Control"] = "no-store"
            await response(scope, receive, send)

    def _admits(self, connection: HTTPConnection) -> bool:
        if self._method == "password":
            try:
                return bool(self._signer.unsign(connection.cookies.get(_COOKIE, ""), _LIFETIME))
            except BadSignature:
                return False
        if self._method == "oidc":
            # Streamlit checks its identity cookie for the websocket alone, and has no public way to do so elsewhere.
            from streamlit.web.server.starlette.starlette_websocket import _get_signed_cookie_with_chunks

            identity = _get_signed_cookie_with_chunks(connection.cookies, "_streamlit_user")
            return connection.scope["path"] in _OIDC_ROUTES or bool(
                identity and json.loads(identity).get("is_logged_in")
            )
        peer = connection.client.host if connection.client else ""
        return _is_loopback(connection.headers.get("host", "")) and _is_loopback(f"[{peer}]" if ":" in peer else peer)

    async def _refusal(self, request: Request) -> Response:
        if not self._method:
            return PlainTextResponse(
                "This Lesion Lab serves its own computer only. To share it: lesionlab serve --share", 403
            )
        if self._method == "oidc":
            from streamlit.user_info import generate_login_redirect_url

            return RedirectResponse(generate_login_redirect_url("default"), 303)
        length = request.headers.get("content-length", "")
        if request.method != "POST" or not length.isdecimal() or int(length) > 4096:
            return HTMLResponse(_FORM.format(""), 401)
        given = parse_qs((await request.body()).decode(errors="replace")).get("password", [""])[0]
        async with self._guessing:  # one guess at a time, and a wrong one holds the turn
            if not hmac.compare_digest(given.encode(), os.environ["LESIONLAB_PASSWORD"].encode()):
                await asyncio.sleep(0.5)
                return HTMLResponse(_FORM.format("That is not the password."), 401)
        page = request.scope["path"].strip("/")
        response = RedirectResponse(f"/{page if page.isalpha() else ''}?{request.url.query}".rstrip("?"), 303)
        cookie = self._signer.sign("member").decode()
        response.set_cookie(
            _COOKIE, cookie, _LIFETIME, httponly=True, samesite="lax", secure=request.url.scheme == "https"
        )
        return response
