"""The gate, on real servers over loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from time import time
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from playwright.sync_api import expect
from support import command, free_port, listening, server

PATHS = [
    "/results",
    "/",
    "/_stcore/health",
    "/_stcore/host-config",
    "/_stcore/metrics",
    "/media/x.jpg",
    "/static/js/x.js",
    "/app/static/x",
    "/favicon.png",
]
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "bGVzaW9ubGFiIHRlc3RzIQ==",
}


def assert_closed(url, status, headers):
    with httpx.Client(base_url=url, headers=headers, trust_env=False) as client:
        assert {client.get(path).status_code for path in PATHS} == {status}
        assert client.put("/_stcore/upload_file/a/b", content=b"x").status_code == status
        assert client.get("/_stcore/stream", headers=UPGRADE).status_code == 403


def test_a_private_server_refuses_foreign_hosts(tmp_path):
    with server(tmp_path) as url:
        for host in ("lab.invalid", "localhost.lab.invalid", "127.0.0.1.lab.invalid"):
            assert_closed(url, 403, {"Host": host})
        assert httpx.get(url, headers={"Host": "localhost:1"}, trust_env=False).status_code == 200


def test_a_password_guards_everything(tmp_path, browser):
    with server(tmp_path / "home", "--share", env={"LESIONLAB_PASSWORD": "correct hörse"}) as url:
        assert_closed(url, 401, {"Cookie": "lesionlab=member.forged.signature"})
        page = browser.new_page()
        page.set_default_timeout(120_000)
        page.goto(f"{url}/datasets?tab=Gallery")
        for attempt in ("wrong", "correct hörse"):
            page.get_by_label("password").fill(attempt)
            page.get_by_role("button", name="Sign in").click()
        source = page.get_by_alt_text("Lesion synthetic").first.evaluate("image => image.src")
        assert page.request.get(source).status == 200 and httpx.get(source, trust_env=False).status_code == 401

        page.get_by_role("tab", name="Add a dataset").click()
        page.get_by_label("Folder, zip").fill(str(tmp_path))
        page.get_by_role("button", name="Look inside").click()
        expect(page.get_by_text("outside the folders that this server's host has allowed")).to_be_visible(
            timeout=60_000
        )
        page.close()


class Provider(BaseHTTPRequestHandler):
    """An OpenID provider that signs in whoever asks."""

    def log_message(self, *args):
        pass

    def do_GET(self):
        from joserfc import jwt

        url, base, key = urlsplit(self.path), f"http://127.0.0.1:{self.server.server_port}", self.server.key
        if url.path == "/authorize":
            self.server.asked = query = {name: value for name, [value] in parse_qs(url.query).items()}
            self.send_response(302)
            self.send_header("Location", f"{query['redirect_uri']}?code=1&state={query['state']}")
            return self.end_headers()
        body = {
            "issuer": base,
            "authorization_endpoint": f"{base}/authorize",
            "token_endpoint": f"{base}/token",
            "jwks_uri": f"{base}/keys",
        }
        if url.path == "/keys":
            body = {"keys": [key.as_dict(private=False)]}
        elif url.path == "/token":
            claims = {
                "iss": base,
                "sub": "1",
                "aud": "lab",
                "iat": int(time()),
                "exp": int(time()) + 600,
                "nonce": self.server.asked["nonce"],
                "name": "Member 1",
            }
            body = {
                "access_token": "a",
                "token_type": "Bearer",
                "id_token": jwt.encode({"alg": "RS256", "kid": "k"}, claims, key),
            }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        return self.wfile.write(json.dumps(body).encode())

    do_POST = do_GET


def test_oidc_guards_everything(tmp_path, browser):
    pytest.importorskip("authlib")
    from joserfc.jwk import RSAKey

    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as provider:
        provider.key, port = RSAKey.generate_key(2048, {"kid": "k"}), free_port()
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        (tmp_path / ".streamlit").mkdir()
        (tmp_path / ".streamlit" / "secrets.toml").write_text(
            f'[auth]\nredirect_uri = "http://127.0.0.1:{port}/oauth2callback"\ncookie_secret = "{"s" * 40}"\n'
            f'client_id = "lab"\nclient_secret = "x"\nserver_metadata_url = "http://127.0.0.1:{provider.server_port}/metadata"'
        )
        with listening(command(tmp_path, "serve", "--share", "--port", port, cwd=tmp_path), port) as url:
            assert_closed(url, 303, {"Cookie": '_streamlit_user={"is_logged_in":true}'})
            page = browser.new_page()
            page.goto(url)
            expect(page.get_by_label("Your name", exact=True)).to_have_value("Member 1", timeout=60_000)
            page.close()
        provider.shutdown()
