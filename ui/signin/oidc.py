"""Sign-in with an OIDC provider. The provider says who someone is, and the list of members decides who enters.

A stranger is sent to `auth/login`, on to the provider, back to `oauth2callback`, and then to `auth/finished`.
"""

import logging
import secrets
from collections.abc import Awaitable, Callable, Mapping
from html import escape
from http import HTTPStatus
from typing import Any

from starlette.middleware.sessions import SessionMiddleware
from starlette.requests import HTTPConnection, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from lesionlab.ui.signin import web
from lesionlab.ui.signin.cookies import SignedCookie
from lesionlab.ui.signin.members import Members
from lesionlab.ui.signin.provider import Provider

_SIGN_IN = "auth/login"
_CALLBACK = "oauth2callback"
# Neither step ends at the start page, which sends a stranger to the provider: a failure would go round for ever, and
# a sign-out would sign in again.
_AFTER_SIGN_IN = "auth/finished"
_AFTER_SIGN_OUT = "auth/signed-out"

_KEPT_CLAIMS = ("name", "email", "email_verified")
_LIFETIME_SECONDS = 30 * web.DAY_SECONDS
_SECONDS_AT_PROVIDER = 3600


class OidcSignIn:
    """Admits the members among those whom the provider signs in. `settings` is [auth] of secrets.toml."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._members = Members(settings.get("allowed"))
        self._provider = Provider(settings)
        self._secret = settings["cookie_secret"]
        self._identity_cookie = SignedCookie("lesionlab-identity", self._secret, _LIFETIME_SECONDS)
        # The provider's address for signing out is long, so it travels to that one route only.
        self._sign_out_cookie = SignedCookie("lesionlab-sign-out", self._secret, _LIFETIME_SECONDS, web.SIGN_OUT)
        self._ended_sign_ins: set[str] = set()

    def admitted(self, connection: HTTPConnection) -> web.Person | None:
        """Return the member whose identity the connection carries."""
        identity = self._identity(connection)
        if identity is None or self._members.objection(identity):
            return None
        return web.Person(str(identity.get("name") or ""), identity["email"])

    async def route(self, request: Request, dashboard: ASGIApp) -> ASGIApp:
        """Choose what answers a request: the dashboard, a step of signing in or out, or a refusal."""
        path = request.scope["path"]
        if path == web.url_path(web.SIGN_OUT):
            return self._sign_out(request)
        if path == web.url_path(_SIGN_IN):
            return self._step_with_provider(self._provider.begin)
        if path == web.url_path(_CALLBACK):
            if not request.query_params:  # the provider has signed them out too
                return web.redirect(web.url_path(_AFTER_SIGN_OUT))
            return self._step_with_provider(self._finish_sign_in)

        identity = self._identity(request)
        if identity is None:
            return _answer_to_stranger(path)
        if objection := self._members.objection(identity):
            return _refusal(objection)
        if path in (web.url_path(_AFTER_SIGN_IN), web.url_path(_AFTER_SIGN_OUT)):
            return web.redirect(web.url_path())
        return dashboard

    def _identity(self, connection: HTTPConnection) -> dict[str, Any] | None:
        identity = self._identity_cookie.read(connection)
        if identity is None or identity["sign_in"] in self._ended_sign_ins:
            return None
        return identity

    def _step_with_provider(self, step: Callable[[Request], Awaitable[Response]]) -> ASGIApp:
        """Run a step with the session in which Authlib ties the provider's answer to the browser that asked."""

        async def answer(scope: Scope, receive: Receive, send: Send) -> None:
            try:
                response = await step(Request(scope, receive))
            except Exception as error:  # the network, the provider and its token can each fail in many ways
                logging.getLogger("lesionlab").warning("A sign-in failed: %r", error)
                response = web.redirect(web.url_path(_AFTER_SIGN_IN))
            await response(scope, receive, send)

        return SessionMiddleware(
            answer,
            self._secret,
            session_cookie="lesionlab-signing-in",
            max_age=_SECONDS_AT_PROVIDER,
            path=web.url_path(),
            https_only=True,
        )

    async def _finish_sign_in(self, request: Request) -> Response:
        proof = await self._provider.finish(request)
        identity = {name: proof.claims[name] for name in _KEPT_CLAIMS if name in proof.claims}
        identity["sign_in"] = secrets.token_urlsafe(16)

        response = web.redirect(web.url_path(_AFTER_SIGN_IN))
        self._identity_cookie.write(response, identity)
        self._sign_out_cookie.write(response, proof.sign_out_url)
        return response

    def _sign_out(self, request: Request) -> Response:
        """Deleting the cookie is not enough: the browser's other open tabs, or a copy of it, would stay signed in."""
        if identity := self._identity(request):
            self._ended_sign_ins.add(identity["sign_in"])

        at_provider = self._sign_out_cookie.read(request)
        response = web.redirect(at_provider or web.url_path(_AFTER_SIGN_OUT))
        self._identity_cookie.delete(response)
        self._sign_out_cookie.delete(response)
        return response


def _answer_to_stranger(path: str) -> Response:
    if path == web.url_path(_AFTER_SIGN_OUT):
        html = f'<p>You are signed out.</p><a href="{web.url_path()}">Sign in</a>'
        return web.page("Signed out of Lesion Lab", html, HTTPStatus.OK)
    if path == web.url_path(_AFTER_SIGN_IN):
        html = f"""<p role="alert">The sign-in did not finish. It was cancelled, the provider refused it or did not
answer, or this browser blocks cookies.</p><a href="{web.url_path()}">Try again</a>"""
        return web.page("Not signed in to Lesion Lab", html, HTTPStatus.UNAUTHORIZED)
    return web.redirect(web.url_path(_SIGN_IN))


def _refusal(objection: str) -> Response:
    html = f"""<p role="alert">{escape(objection)}</p>
<p>Ask the person who runs this server, or use another account.</p>
<a href="{web.url_path(web.SIGN_OUT)}">Sign out</a>"""
    return web.page("No access to Lesion Lab", html, HTTPStatus.FORBIDDEN)
