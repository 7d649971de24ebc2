"""Who may reach the server. It stands before every route: pages, the websocket, uploads and media."""

import ipaddress
import json
import os
from http import HTTPStatus
from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import PlainTextResponse
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from lesionlab.core.errors import UserError
from lesionlab.ui.signin import web
from lesionlab.ui.signin.oidc import OidcSignIn
from lesionlab.ui.signin.password import PasswordSignIn

_PERSON_HEADER = "x-lesionlab-person"  # by which the gate tells the pages whom it has admitted
_HTTPS_ONLY = """<p role="alert">This Lesion Lab takes no sign-in over plain HTTP. Open it with https://.</p>
<p>If you did, its proxy must send the header <code>X-Forwarded-Proto: https</code>.</p>"""


class SignIn(Protocol):
    """A way to sign in to a shared server."""

    def admitted(self, connection: HTTPConnection) -> web.Person | None:
        """Return who uses this connection, or None if it may not use the dashboard."""

    async def route(self, request: Request, dashboard: ASGIApp) -> ASGIApp:
        """Choose what answers a request: the dashboard, or a step of signing in or out."""


def shared() -> bool:
    """Whether this server is for a lab, and not for its own computer alone."""
    return os.environ.get("LESIONLAB_SHARE") == "1"


def behind_proxy() -> bool:
    """Whether the host has said that a proxy in front of this server does the encrypting."""
    return os.environ.get("LESIONLAB_BEHIND_PROXY") == "1"


def allowed_folders() -> list[Path] | None:
    """The folders that browser users may import from. None, on a private server only, allows all."""
    entries = os.environ.get("LESIONLAB_ALLOW", "").split(os.pathsep)
    folders = [Path(entry).expanduser().resolve() for entry in entries if entry]
    if not folders and not shared():
        return None
    return folders


def person() -> web.Person:
    """Who has opened the page that is running, on a shared server."""
    fields = json.loads(st.context.headers.get(_PERSON_HEADER, "{}"))
    return web.Person(**fields)


def configured_sign_in() -> SignIn:
    """The sign-in that the host has set up. Raise a UserError if there is none, or if it is incomplete."""
    if password := os.environ.get("LESIONLAB_PASSWORD"):
        return PasswordSignIn(password)
    try:
        settings = st.secrets["auth"]
    except (KeyError, FileNotFoundError):
        raise UserError(
            "Sharing needs sign-in. Set LESIONLAB_PASSWORD, or configure OIDC under [auth] in .streamlit/secrets.toml."
        ) from None
    return OidcSignIn(settings)


def guard(app: ASGIApp) -> ASGIApp:
    """Put the right gate before the dashboard. However it was started, an unsafe shared server does not come up."""
    if not shared():
        return _PrivateGate(app)
    try:
        _require_https()
        return _SharedGate(app, configured_sign_in())
    except UserError as error:
        return _FailedStart(str(error))


def _require_https() -> None:
    if not behind_proxy() and not st.get_option("server.sslCertFile"):
        raise UserError(
            "Sharing needs HTTPS. Start with `lesionlab serve --share`, which makes a certificate, or set "
            "STREAMLIT_SERVER_SSL_CERT_FILE and STREAMLIT_SERVER_SSL_KEY_FILE. "
            "Behind a proxy that serves HTTPS, set LESIONLAB_BEHIND_PROXY=1."
        )


class _FailedStart:
    """Stops the server with a message. After an exception in its place, uvicorn would start all the same."""

    def __init__(self, message: str) -> None:
        self._message = message

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            raise UserError(self._message)
        await receive()
        await send({"type": "lifespan.startup.failed", "message": self._message})


class _PrivateGate:
    """Admits this computer alone, and only under its own name."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _is_local(HTTPConnection(scope)):
            answer = self._app
        elif scope["type"] == "websocket":
            answer = WebSocketClose(WS_1008_POLICY_VIOLATION)
        else:
            text = "This Lesion Lab serves its own computer only. To share it: lesionlab serve --share"
            answer = PlainTextResponse(text, HTTPStatus.FORBIDDEN, web.NO_STORE)
        await answer(scope, receive, send)


class _SharedGate:
    """Admits those who have signed in, over an encrypted connection."""

    def __init__(self, app: ASGIApp, sign_in: SignIn) -> None:
        self._app = app
        self._sign_in = sign_in

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await self._serve_websocket(scope, receive, send)
        else:
            await self._serve_request(scope, receive, send)

    async def _serve_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        if _is_encrypted(request):
            answer = await self._sign_in.route(request, self._app)
        else:
            answer = web.page("Lesion Lab needs HTTPS", _HTTPS_ONLY, HTTPStatus.FORBIDDEN)
        await answer(scope, receive, _with_secure_cookies(send))

    async def _serve_websocket(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection = HTTPConnection(scope)
        close = WebSocketClose(WS_1008_POLICY_VIOLATION)
        admitted = self._sign_in.admitted(connection)
        if admitted is None or not _is_encrypted(connection):
            await close(scope, receive, send)
            return

        async def receive_while_admitted() -> Message:
            """A sign-out also ends the tabs that are already open."""
            message = await receive()
            if message["type"] == "websocket.receive" and self._sign_in.admitted(connection) is None:
                await close(scope, receive, send)
                return {"type": "websocket.disconnect", "code": close.code}
            return message

        headers = MutableHeaders(scope=scope)
        headers[_PERSON_HEADER] = json.dumps(admitted._asdict())  # in place of any that the browser has sent
        await self._app(scope, receive_while_admitted, send)


def _with_secure_cookies(send: Send) -> Send:
    """Mark every cookie `Secure`. Behind a proxy, Streamlit does not know that its own travel over HTTPS."""

    async def send_secured(message: Message) -> None:
        if message["type"] == "http.response.start":
            _make_cookies_secure(MutableHeaders(scope=message))
        await send(message)

    return send_secured


def _make_cookies_secure(headers: MutableHeaders) -> None:
    cookies = headers.getlist("set-cookie")
    del headers["set-cookie"]
    for cookie in cookies:
        if "; secure" not in cookie.lower():
            cookie += "; Secure"
        headers.append("set-cookie", cookie)


def _is_encrypted(connection: HTTPConnection) -> bool:
    """Whether the way from the browser is safe for a password or a cookie."""
    if not behind_proxy():
        return connection.scope["scheme"] in ("https", "wss")
    if forwarded := connection.headers.get("x-forwarded-proto"):
        browser_scheme = forwarded.split(",")[0]  # each further proxy may add its own
        return browser_scheme.strip().lower() in ("https", "wss")
    return _is_local(connection)  # the end of an SSH tunnel, for example


def _is_local(connection: HTTPConnection) -> bool:
    """Whether a connection comes from this computer, and calls it by a loopback name."""
    try:
        host = urlsplit("//" + connection.headers.get("host", "")).hostname
    except ValueError:
        return False
    if host is None or connection.client is None:
        return False
    return _is_loopback(host) and _is_loopback(connection.client.host)


def _is_loopback(name: str) -> bool:
    try:
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False
