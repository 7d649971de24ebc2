"""An OpenID provider on loopback, which signs in whoever asks."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from time import time
from urllib.parse import parse_qsl, urlsplit


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        self.server.queries[url.path] = query
        if self.server.down:
            self.send_error(503)
        elif url.path == "/authorize":
            outcome = "code=1" if self.server.claims else "error=access_denied"
            self.redirect(f"{query['redirect_uri']}?{outcome}&state={query['state']}")
        elif url.path == "/logout":
            self.redirect(query["post_logout_redirect_uri"])
        elif url.path == "/keys":
            self.answer({"keys": [self.server.key.as_dict(private=False)]})
        elif url.path == "/token":
            self.server.last_token = self.id_token()
            self.answer({"access_token": "a", "token_type": "Bearer", "id_token": self.server.last_token})
        else:
            self.answer(self.metadata())

    do_POST = do_GET

    def metadata(self):
        base = self.server.url
        metadata = {
            "issuer": base,
            "authorization_endpoint": f"{base}/authorize",
            "token_endpoint": f"{base}/token",
            "jwks_uri": f"{base}/keys",
        }
        if self.server.signs_out:
            metadata["end_session_endpoint"] = f"{base}/logout"
        return metadata | self.server.more_metadata

    def id_token(self):
        from joserfc import jwt

        claims = {
            "iss": self.server.url,
            "sub": "1",
            "aud": "lab",
            "iat": int(time()),
            "exp": int(time()) + 600,
            "nonce": self.server.queries["/authorize"]["nonce"],
        }
        return jwt.encode({"alg": "RS256", "kid": "k"}, claims | self.server.claims, self.server.signing_key)

    def redirect(self, url):
        self.send_response(302)
        self.send_header("Location", url)
        self.end_headers()

    def answer(self, body):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


def new_key():
    from joserfc.jwk import RSAKey

    return RSAKey.generate_key(2048, {"kid": "k"})


@contextmanager
def running():
    """Give a provider. Its `claims` are those of the next sign-in; with None it denies the sign-in."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as provider:
        provider.url = f"http://127.0.0.1:{provider.server_port}"
        provider.key = new_key()  # the one that it publishes
        provider.signing_key = provider.key
        provider.queries = {}  # the last one that each path has received
        provider.more_metadata = {}
        provider.down = False
        provider.claims = None
        provider.signs_out = False
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        try:
            yield provider
        finally:
            provider.shutdown()
