"""Cookies that a browser can keep but not forge. They outlive a restart of the server."""

from typing import Any

from itsdangerous import BadData, URLSafeTimedSerializer
from starlette.requests import HTTPConnection
from starlette.responses import Response

from lesionlab.ui.signin import web


class SignedCookie:
    """A JSON value that the browser sends to `route` and all below it, and only over HTTPS."""

    def __init__(self, name: str, secret: str, lifetime_seconds: int, route: str = "") -> None:
        self._name = name
        self._lifetime_seconds = lifetime_seconds
        self._route = route
        self._serializer = URLSafeTimedSerializer(secret, salt=name)  # so that no cookie passes for another

    def read(self, connection: HTTPConnection) -> Any:
        """Return the value, or None if the cookie is absent, too old or not signed with the secret."""
        text = connection.cookies.get(self._name, "")
        try:
            return self._serializer.loads(text, max_age=self._lifetime_seconds)
        except BadData:
            return None

    def write(self, response: Response, value: Any) -> None:
        """Have the browser keep a value."""
        response.set_cookie(
            self._name,
            self._serializer.dumps(value),
            max_age=self._lifetime_seconds,
            path=web.url_path(self._route),
            secure=True,
            httponly=True,
            samesite="lax",
        )

    def delete(self, response: Response) -> None:
        """Have the browser forget the value."""
        response.delete_cookie(self._name, path=web.url_path(self._route), secure=True, httponly=True)
