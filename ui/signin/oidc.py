"""Sign-in with an OIDC provider. Streamlit talks to the provider, and the list of members decides who enters."""

import json
from collections.abc import Mapping
from html import escape
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send
from streamlit.auth_util import is_authlib_installed, validate_auth_credentials
from streamlit.errors import StreamlitAuthError
from streamlit.user_info import generate_login_redirect_url

# Streamlit checks its identity cookie for the websocket alone, and has no public way to do so elsewhere.
from streamlit.web.server.starlette.starlette_websocket import _get_signed_cookie_with_chunks

from lesionlab.core.errors import UserError
from lesionlab.ui.signin import web
from lesionlab.ui.signin.members import Members

_SIGN_IN = "auth/login"
_CALLBACK = "oauth2callback"
_AFTER_SIGN_IN = "auth/finished"
_AFTER_SIGN_OUT = "auth/signed-out"


class OidcSignIn:
    """Admits the members among those whom the provider signs in. `settings` is [auth] of secrets.toml."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._members = Members(settings.get("allowed"))
        if not is_authlib_installed():
            raise UserError('OIDC needs an extra. Install it with: pip install ".[oidc]"')
        try:
            validate_auth_credentials("default")
        except StreamlitAuthError as error:
            raise UserError(" ".join(str(error).split())) from None
        if not str(settings["redirect_uri"]).startswith("https://"):
            raise UserError("redirect_uri must start with https://. Change it under [auth] and at the provider.")
        self._signed_out: set[bytes] = set()

    def admits(self, connection: HTTPConnection) -> bool:
        """Whether the connection carries the identity of a member."""
        identity = self._identity(connection)
        return identity is not None and self._members.objection(identity) is None

    async def route(self, request: Request, dashboard: ASGIApp) -> ASGIApp:
        """Choose what answers a request: the dashboard, a step of signing in or out, or a refusal."""
        path = request.scope["path"]
        if path == web.url_path(web.SIGN_OUT):
            self._sign_out(request)
            return _ending_at(_AFTER_SIGN_OUT, dashboard)
        if path == web.url_path(_CALLBACK) and not request.query_params:  # the provider has signed them out too
            return web.redirect(web.url_path(_AFTER_SIGN_OUT))
        if path in (web.url_path(_SIGN_IN), web.url_path(_CALLBACK)):
            return _ending_at(_AFTER_SIGN_IN, dashboard)

        identity = self._identity(request)
        if identity is None:
            return _answer_to_stranger(path)
        if objection := self._members.objection(identity):
            return _refusal(objection)
        if path in (web.url_path(_AFTER_SIGN_IN), web.url_path(_AFTER_SIGN_OUT)):
            return web.redirect(web.url_path())
        return dashboard

    def _identity(self, connection: HTTPConnection) -> dict[str, Any] | None:
        cookie = _identity_cookie(connection)
        if cookie is None or cookie in self._signed_out:
            return None
        identity = json.loads(cookie)
        return identity if identity.get("is_logged_in") else None

    def _sign_out(self, request: Request) -> None:
        """Streamlit only deletes the browser's cookie, which would leave its other open tabs signed in."""
        if cookie := _identity_cookie(request):
            self._signed_out.add(cookie)  # each sign-in has its own nonce, so the next one differs


def _identity_cookie(connection: HTTPConnection) -> bytes | None:
    return _get_signed_cookie_with_chunks(connection.cookies, "_streamlit_user")


def _ending_at(route: str, dashboard: ASGIApp) -> ASGIApp:
    """Let Streamlit take a step of signing in or out, but end at `route`.

    Streamlit ends every step at the start page, even a failed one. That page sends a stranger to the provider, so a
    failure would go round for ever and a sign-out would sign in again.
    """

    def replace_start_page(headers: MutableHeaders) -> None:
        if headers.get("location") == web.url_path():
            headers["location"] = web.url_path(route)

    async def step(scope: Scope, receive: Receive, send: Send) -> None:
        await dashboard(scope, receive, web.editing_headers(send, replace_start_page))

    return step


def _answer_to_stranger(path: str) -> Response:
    if path == web.url_path(_AFTER_SIGN_OUT):
        html = f'<p>You are signed out.</p><a href="{web.url_path()}">Sign in</a>'
        return web.page("Signed out of Lesion Lab", html, 200)
    if path == web.url_path(_AFTER_SIGN_IN):
        html = f"""<p role="alert">The sign-in did not finish. It was cancelled, the provider refused it, or this
browser blocks cookies.</p><a href="{web.url_path()}">Try again</a>"""
        return web.page("Not signed in to Lesion Lab", html, 401)
    return web.redirect(generate_login_redirect_url("default"))


def _refusal(objection: str) -> Response:
    html = f"""<p role="alert">{escape(objection)}</p>
<p>Ask the person who runs this server, or use another account.</p>
<a href="{web.url_path(web.SIGN_OUT)}">Sign out</a>"""
    return web.page("No access to Lesion Lab", html, 403)
