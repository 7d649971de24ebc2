"""Sign-in with the one password that a lab shares."""

import asyncio
import hmac
import secrets
import time
from http import HTTPStatus
from urllib.parse import parse_qs, quote

from starlette.requests import HTTPConnection, Request
from starlette.responses import Response
from starlette.types import ASGIApp

from lesionlab.core.errors import UserError
from lesionlab.ui.signin import web

_COOKIE = "lesionlab"
_LIFETIME_SECONDS = 7 * web.DAY_SECONDS
_SHORTEST_PASSWORD = 8
_SECONDS_PER_WRONG_GUESS = 0.5
_LARGEST_FORM_BYTES = 4096
_FORM = """<form method="post">
<label for="password">The lab's password</label>
<input id="password" name="password" type="password" autocomplete="current-password" autofocus required>
<button>Sign in</button>
<p role="alert">{message}</p>
</form>"""


class PasswordSignIn:
    """Gives each browser that knows the password a random token. Tokens live in memory, so a restart ends them."""

    def __init__(self, password: str) -> None:
        if len(password) < _SHORTEST_PASSWORD:
            raise UserError(f"LESIONLAB_PASSWORD needs at least {_SHORTEST_PASSWORD} characters.")
        self._password = password
        self._expiry_by_token: dict[str, float] = {}
        self._guessing = asyncio.Lock()

    def admitted(self, connection: HTTPConnection) -> web.Person | None:
        """Return a nameless person if the connection's token has neither expired nor been signed out."""
        token = connection.cookies.get(_COOKIE, "")
        if time.time() < self._expiry_by_token.get(token, 0):
            return web.Person()
        return None

    async def route(self, request: Request, dashboard: ASGIApp) -> ASGIApp:
        """Choose what answers a request: the dashboard, or a step of signing in or out."""
        if request.scope["path"] == web.url_path(web.SIGN_OUT):
            return self._sign_out(request)
        if self.admitted(request) is not None:
            return dashboard
        if _is_small_form(request):
            return await self._check_guess(request)
        return _form()

    async def _check_guess(self, request: Request) -> Response:
        body = await request.body()
        fields = parse_qs(body.decode(errors="replace"))
        guess = fields.get("password", [""])[0]
        async with self._guessing:  # one guess at a time, and a wrong one holds the turn
            if not hmac.compare_digest(guess.encode(), self._password.encode()):
                await asyncio.sleep(_SECONDS_PER_WRONG_GUESS)
                return _form("That is not the password.")
        response = web.redirect(_wanted_page(request))
        response.set_cookie(_COOKIE, self._new_token(), _LIFETIME_SECONDS, secure=True, httponly=True, samesite="lax")
        return response

    def _new_token(self) -> str:
        now = time.time()
        self._expiry_by_token = {token: expiry for token, expiry in self._expiry_by_token.items() if expiry > now}
        token = secrets.token_urlsafe(32)
        self._expiry_by_token[token] = now + _LIFETIME_SECONDS
        return token

    def _sign_out(self, request: Request) -> Response:
        token = request.cookies.get(_COOKIE, "")
        self._expiry_by_token.pop(token, None)
        response = web.redirect(web.url_path())
        response.delete_cookie(_COOKIE, secure=True, httponly=True)
        return response


def _form(message: str = "") -> Response:
    return web.page("Sign in to Lesion Lab", _FORM.format(message=message), HTTPStatus.UNAUTHORIZED)


def _is_small_form(request: Request) -> bool:
    length = request.headers.get("content-length", "")
    return request.method == "POST" and length.isdecimal() and int(length) <= _LARGEST_FORM_BYTES


def _wanted_page(request: Request) -> str:
    """The address that was asked for. It starts with exactly one slash, so it cannot name another site."""
    path = "/" + quote(request.scope["path"].lstrip("/"))
    if request.url.query:
        return f"{path}?{request.url.query}"
    return path
