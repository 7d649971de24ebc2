"""The gate, on real servers over loopback."""

import hashlib
import json
import os
import ssl
import subprocess
import sys
import time
from contextlib import closing
from urllib.parse import urlsplit

import httpx
import oidc_provider
import pytest
from browsing import new_page, settle
from itsdangerous import TimestampSigner, URLSafeTimedSerializer
from playwright.sync_api import expect
from support import ROOT, command, free_port, listening, server

from lesionlab import cli
from lesionlab.service import certificate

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
PASSWORD = "correct hörse"
WITH_PASSWORD = {"LESIONLAB_PASSWORD": PASSWORD}
FROM_PROXY = {"Host": "lab.invalid", "X-Forwarded-Proto": "https"}
COOKIE_SECRET = "s" * 40
MEMBER = {"name": "Member 1", "email": "one@lab.invalid", "email_verified": True}


def client(url, headers=None):
    return httpx.Client(base_url=url, headers=headers, trust_env=False, verify=False, timeout=60)


def assert_closed(url, status, headers):
    with client(url, headers) as visitor:
        assert {visitor.get(path).status_code for path in PATHS} == {status}
        assert visitor.put("/_stcore/upload_file/a/b", content=b"x").status_code == status
        assert visitor.get("/_stcore/stream", headers=UPGRADE).status_code == 403


def assert_open(url, headers):
    with client(url, headers) as visitor:
        assert visitor.get("/_stcore/health").status_code == 200
        assert visitor.get("/_stcore/stream", headers=UPGRADE).status_code == 101


def copy_of_cookies(visitor):
    return {"Cookie": "; ".join(f"{name}={value}" for name, value in visitor.cookies.items())}


def served_fingerprint(url):
    pem = ssl.get_server_certificate(("127.0.0.1", urlsplit(url).port))
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(pem)).digest().hex(":").upper()


def last_words(process):
    """The message of a server that must refuse to start."""
    try:
        _, message = process.communicate(timeout=60)
    finally:
        process.kill()
    assert process.returncode != 0
    assert "Traceback" not in message
    return message


def refusal_to_serve(home, *words, env=None):
    words = ("serve", "--port", free_port(), *words)
    return last_words(command(home, *words, env=env, cwd=home, stderr=subprocess.PIPE))


def start_shared(home, module, *words, env=None, **options):
    """Start a shared server without `lesionlab serve`."""
    environment = os.environ | WITH_PASSWORD | {"LESIONLAB_HOME": str(home), "LESIONLAB_SHARE": "1"} | (env or {})
    return subprocess.Popen([sys.executable, "-m", module, *words], cwd=ROOT, env=environment, text=True, **options)


def streamlit_run(home, port, **options):
    words = ["run", "streamlit_app.py", f"--server.port={port}", "--server.headless=true"]
    return start_shared(home, "streamlit", *words, **options)


def certificate_variables(own):
    return {"STREAMLIT_SERVER_SSL_CERT_FILE": str(own.file), "STREAMLIT_SERVER_SSL_KEY_FILE": str(own.key_file)}


@pytest.fixture
def page(browser):
    opened = new_page(browser, ignore_https_errors=True)
    with closing(opened.context):
        yield opened


@pytest.fixture
def own(tmp_path):
    """A certificate from outside the workspace."""
    return certificate.load_or_make(tmp_path / "elsewhere")


def test_a_private_server_refuses_foreign_hosts(tmp_path):
    with server(tmp_path) as url:
        for host in ("lab.invalid", "localhost.lab.invalid", "127.0.0.1.lab.invalid"):
            assert_closed(url, 403, {"Host": host})
        assert httpx.get(url, headers={"Host": "localhost:1"}, trust_env=False).status_code == 200


# The command line


@pytest.fixture
def streamlit_config(tmp_path, monkeypatch):
    """Give a function from a command's words to the configuration that it would start Streamlit with."""
    from lesionlab.streamlit_app import app

    def run(*words):
        started = {}
        monkeypatch.setattr(os, "environ", os.environ | WITH_PASSWORD | {"LESIONLAB_HOME": str(tmp_path)})
        monkeypatch.setattr(app, "run", lambda config: started.update(config))
        monkeypatch.setattr(sys, "argv", ["lesionlab", *words])
        cli.main()
        return started

    return run


@pytest.mark.parametrize(
    "words, address",
    [
        ("", "127.0.0.1"),
        ("--share", "0.0.0.0"),
        ("--allow . --share", "0.0.0.0"),
        ("--json --share", "0.0.0.0"),
        ("--address 127.0.0.1 --share", "127.0.0.1"),
        ("--share --behind-proxy", "127.0.0.1"),
        ("--behind-proxy --share", "127.0.0.1"),
        ("--address=0.0.0.0 --behind-proxy --share", "0.0.0.0"),
    ],
)
def test_options_in_any_order_choose_the_address(streamlit_config, words, address):
    assert streamlit_config(*words.split())["server.address"] == address


def test_the_key_may_be_the_first_option(streamlit_config, own):
    config = streamlit_config("--key", str(own.key_file), "--share", "--certificate", str(own.file))
    assert config["server.sslCertFile"] == str(own.file)


@pytest.mark.parametrize("word", ["--help", "--version"])
def test_the_programs_own_options_are_not_for_serve(streamlit_config, capsys, word):
    with pytest.raises(SystemExit, match="0"):
        streamlit_config(word)
    assert "--share" not in capsys.readouterr().out


@pytest.mark.parametrize(
    "words, message",
    [
        ("--behind-proxy", "Add --share"),
        ("--address 0.0.0.0", "Add --share"),
        ("--certificate a --key b", "Add --share"),
        ("--share --certificate a", "go together"),
        ("--share --key b", "go together"),
        ("--share --behind-proxy --certificate a --key b", "to the proxy"),
        ("--share --address lab.invalid", "an IP address of this machine"),
    ],
)
def test_options_that_do_not_fit_are_explained(streamlit_config, words, message):
    with pytest.raises(SystemExit, match=message):
        streamlit_config(*words.split())


# HTTPS


def test_every_start_prints_the_fingerprint_of_one_certificate(tmp_path):
    served = []
    for start in ("first", "second"):
        log = tmp_path / f"{start}.log"
        with log.open("w") as output, server(tmp_path / "home", "--share", env=WITH_PASSWORD, stdout=output) as url:
            served.append(served_fingerprint(url))
            assert f"SHA-256 fingerprint: {served[-1]}" in log.read_text()
    assert served[0] == served[1]


def test_a_shared_server_does_not_ask_for_a_restart(tmp_path, capfd):
    with server(tmp_path, "--share", env=WITH_PASSWORD):
        assert "restart" not in capfd.readouterr().err


def test_options_serve_an_own_certificate(tmp_path, own):
    with server(tmp_path, "--share", "--certificate", own.file, "--key", own.key_file, env=WITH_PASSWORD) as url:
        assert served_fingerprint(url) == own.fingerprint
    assert not (tmp_path / "https").exists()


def test_streamlits_variables_serve_an_own_certificate(tmp_path, own):
    with server(tmp_path, "--share", env=WITH_PASSWORD | certificate_variables(own)) as url:
        assert served_fingerprint(url) == own.fingerprint


def test_mismatched_files_in_streamlits_variables_are_explained(tmp_path, own):
    certificate.load_or_make(tmp_path).key_file.replace(own.key_file)
    environment = WITH_PASSWORD | certificate_variables(own)
    assert "does not belong to" in refusal_to_serve(tmp_path, "--share", "--address", "127.0.0.1", env=environment)


def test_streamlit_run_does_not_share_over_plain_http(tmp_path):
    assert "Sharing needs HTTPS" in last_words(streamlit_run(tmp_path, free_port(), stderr=subprocess.PIPE))


def test_streamlit_run_shares_with_a_certificate(tmp_path, own):
    port = free_port()
    with listening(streamlit_run(tmp_path, port, env=certificate_variables(own)), port, "https") as url:
        assert_closed(url, 401, {})


def test_a_server_that_ignores_the_certificate_takes_no_password(tmp_path, own):
    port = free_port()
    process = start_shared(tmp_path, "uvicorn", "streamlit_app:app", f"--port={port}", env=certificate_variables(own))
    with listening(process, port) as url, client(url) as visitor:
        assert_closed(url, 403, {})
        assert visitor.post("/", data={"password": PASSWORD}).status_code == 403


# Behind a proxy


@pytest.fixture(scope="module")
def proxied_url(tmp_path_factory):
    home = tmp_path_factory.mktemp("proxied")
    ignored = certificate_variables(certificate.load_or_make(home))
    with server(home, "--share", "--behind-proxy", env=WITH_PASSWORD | ignored) as url:
        yield url


def test_behind_a_proxy_the_password_guards_everything(proxied_url):
    assert_closed(proxied_url, 401, FROM_PROXY)
    with client(proxied_url, FROM_PROXY) as visitor:
        visitor.post("/", data={"password": PASSWORD})
        assert_open(proxied_url, FROM_PROXY | copy_of_cookies(visitor))


@pytest.mark.parametrize("headers", [FROM_PROXY, {}], ids=["proxy", "tunnel"])
def test_behind_a_proxy_the_cookie_is_secure(proxied_url, headers):
    with client(proxied_url, headers) as visitor:
        response = visitor.post("/", data={"password": PASSWORD})
    assert "; Secure" in response.headers["set-cookie"]


@pytest.mark.parametrize("headers", [{"X-Forwarded-Proto": "http"}, {"Host": "lab.invalid"}])
def test_a_proxy_must_say_that_it_serves_https(proxied_url, headers):
    assert_closed(proxied_url, 403, headers)
    with client(proxied_url, headers) as visitor:
        response = visitor.post("/", data={"password": PASSWORD})
    assert "no sign-in over plain HTTP" in response.text


# The password


@pytest.fixture(scope="module")
def password_home(tmp_path_factory):
    return tmp_path_factory.mktemp("password")


@pytest.fixture(scope="module")
def password_url(password_home):
    with server(password_home, "--share", env=WITH_PASSWORD) as url:
        yield url


def enter_password(page, password):
    page.get_by_label("password").fill(password)
    page.get_by_role("button", name="Sign in").click()


def test_a_client_that_trusts_the_certificate_accepts_the_server(password_home, password_url):
    trust = ssl.create_default_context(cafile=password_home / "https" / "certificate.pem")
    trust.verify_flags |= ssl.VERIFY_X509_STRICT
    assert httpx.get(password_url, verify=trust, trust_env=False).status_code == 401


def test_the_shared_port_does_not_answer_plain_http(password_url):
    with pytest.raises(httpx.TransportError):
        httpx.get(password_url.replace("https", "http"), trust_env=False)


def test_a_password_guards_everything(tmp_path, password_url, page):
    assert_closed(password_url, 401, {"Cookie": "lesionlab=member.forged.signature"})
    page.set_default_timeout(120_000)
    page.goto(f"{password_url}/datasets?tab=Gallery")
    enter_password(page, "wrong")
    expect(page.get_by_role("alert")).to_have_text("That is not the password.")
    enter_password(page, PASSWORD)
    source = page.get_by_alt_text("Lesion synthetic").first.evaluate("image => image.src")
    assert page.request.get(source).status == 200
    assert httpx.get(source, trust_env=False, verify=False).status_code == 401

    page.get_by_role("tab", name="Add a dataset").click()
    page.get_by_label("Folder, zip").fill(str(tmp_path))
    page.get_by_role("button", name="Look inside").click()
    expect(page.get_by_text("outside the folders that this server's host has allowed")).to_be_visible()


def test_signing_in_leads_to_no_other_site(password_url):
    with client(password_url) as visitor:
        response = visitor.post(f"{password_url}//lab.invalid", data={"password": PASSWORD})
    assert response.headers["location"] == "/lab.invalid"


def test_signing_out_ends_that_cookie_and_no_other(password_url):
    with client(password_url) as leaving, client(password_url) as staying:
        leaving.post("/", data={"password": PASSWORD})
        staying.post("/", data={"password": PASSWORD})
        old_cookie = copy_of_cookies(leaving)
        assert_open(password_url, old_cookie)
        leaving.get("/auth/logout")
        assert_closed(password_url, 401, old_cookie)
        assert_open(password_url, copy_of_cookies(staying))


def test_signing_out_ends_a_tab_that_is_already_open(password_url, page):
    with page.expect_websocket() as opened:
        page.goto(f"{password_url}/workspace")
        enter_password(page, PASSWORD)
    settle(page)
    with opened.value.expect_event("close"):
        page.request.get(f"{password_url}/auth/logout")
        # The queue's own refresh may have met the closed gate already, which disables the link.
        page.get_by_test_id("stSidebarNavLink").first.click(force=True)


def test_the_sidebar_signs_out_of_the_password(password_url, page):
    page.goto(f"{password_url}/workspace")
    enter_password(page, PASSWORD)
    settle(page)
    [old_cookie] = [cookie["value"] for cookie in page.context.cookies() if cookie["name"] == "lesionlab"]
    page.get_by_test_id("stSidebar").get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("The lab's password")).to_be_visible()
    assert_closed(password_url, 401, {"Cookie": f"lesionlab={old_cookie}"})


# OIDC


def write_secrets(folder, port, provider, tables="", **changes):
    settings = {
        "allowed": ["Lab.invalid", "Guest@Clinic.invalid", "@kin.invalid"],
        "redirect_uri": f"https://127.0.0.1:{port}/oauth2callback",
        "cookie_secret": COOKIE_SECRET,
        "client_id": "lab",
        "client_secret": "x",
        "server_metadata_url": f"{provider.url}/metadata",
    } | changes
    lines = [f"{name} = {json.dumps(value)}" for name, value in settings.items() if value is not None]
    (folder / ".streamlit").mkdir(exist_ok=True)
    (folder / ".streamlit" / "secrets.toml").write_text("\n".join(["[auth]", *lines, tables]))


def identity_signed_with(secret):
    return URLSafeTimedSerializer(secret, salt="lesionlab-identity").dumps(MEMBER | {"sign_in": "1"})


@pytest.fixture(scope="module")
def provider():
    pytest.importorskip("authlib")
    with oidc_provider.running() as started:
        yield started


@pytest.fixture(scope="module")
def oidc_url(tmp_path_factory, provider):
    home = tmp_path_factory.mktemp("oidc")
    port = free_port()
    write_secrets(home, port, provider)
    with server(home, "--share", port=port, cwd=home) as url:
        yield url


@pytest.fixture
def visitor(oidc_url):
    with client(oidc_url) as opened:
        yield opened


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"allowed": None}, "needs a list"),
        ({"allowed": []}, "needs a list"),
        ({"allowed": "lab.invalid"}, "needs a list"),
        ({"allowed": ["*.lab.invalid"]}, "neither an address nor a domain"),
        ({"allowed": [""]}, "neither an address nor a domain"),
        ({"client_id": None}, "client_id"),
        ({"cookie_secret": ""}, "cookie_secret"),
        ({"logout_params": "x"}, "must be a table"),
        ({"redirect_uri": "http://127.0.0.1/oauth2callback"}, "must start with https://"),
    ],
)
def test_oidc_does_not_start_on_incomplete_settings(tmp_path, provider, changes, message):
    write_secrets(tmp_path, free_port(), provider, **changes)
    assert message in refusal_to_serve(tmp_path, "--share", "--address", "127.0.0.1")


def test_oidc_guards_everything(oidc_url, provider, page):
    assert_closed(oidc_url, 303, {"Cookie": '_streamlit_user={"is_logged_in":true}'})
    assert_closed(oidc_url, 303, {"Cookie": f"lesionlab-identity={identity_signed_with('another secret')}"})
    provider.claims = MEMBER
    page.goto(oidc_url)
    expect(page.get_by_label("Your name", exact=True)).to_have_value("Member 1")


@pytest.mark.parametrize(
    "claims",
    [
        {"email": "ONE@LAB.INVALID", "email_verified": True},
        {"email": "guest@clinic.invalid", "email_verified": "true"},
        {"email": "one@kin.invalid"},
    ],
    ids=str,
)
def test_oidc_admits_those_on_the_list(oidc_url, provider, visitor, claims):
    provider.claims = claims
    visitor.get("/", follow_redirects=True)
    assert_open(oidc_url, copy_of_cookies(visitor))


@pytest.mark.parametrize(
    "claims, reason",
    [
        ({"email": "other@clinic.invalid"}, "not on the list"),
        ({"email": "one@sub.lab.invalid"}, "not on the list"),
        ({"email": "one@otherlab.invalid"}, "not on the list"),
        ({"email": "one@lab.invalid.other.invalid"}, "not on the list"),
        ({"email": "one@lab.invalid@other.invalid"}, "not on the list"),
        ({"email": "one@\N{KELVIN SIGN}in.invalid"}, "not on the list"),
        ({"email": "<b>@other.invalid"}, "&lt;b&gt;@other.invalid is not on the list"),
        ({"email": "one@lab.invalid", "email_verified": False}, "has not verified"),
        ({"email": "one@lab.invalid", "email_verified": "false"}, "has not verified"),
        ({"email": "lab.invalid"}, "no email address"),
        ({"name": "Nobody"}, "no email address"),
    ],
    ids=str,
)
def test_oidc_refuses_everyone_else_on_every_route(oidc_url, provider, visitor, claims, reason):
    provider.claims = claims
    assert reason in visitor.get("/", follow_redirects=True).text
    assert_closed(oidc_url, 403, copy_of_cookies(visitor))


def test_the_cookies_of_oidc_are_secure(provider, visitor):
    provider.claims = MEMBER
    visitor.get("/", follow_redirects=True)
    secure_by_name = {cookie.name: cookie.secure for cookie in visitor.cookies.jar}
    assert "lesionlab-identity" in secure_by_name
    assert all(secure_by_name.values())


def test_a_sign_in_that_the_provider_denies_ends_on_a_page(provider, visitor):
    provider.claims = None
    assert "did not finish" in visitor.get("/", follow_redirects=True).text


@pytest.mark.parametrize("provider_signs_out", [False, True])
def test_signing_out_of_oidc_ends_the_cookie(oidc_url, provider, visitor, monkeypatch, provider_signs_out):
    monkeypatch.setattr(provider, "signs_out", provider_signs_out)
    provider.claims = MEMBER
    visitor.get("/", follow_redirects=True)
    old_cookies = copy_of_cookies(visitor)
    assert "You are signed out" in visitor.get("/auth/logout", follow_redirects=True).text
    assert_closed(oidc_url, 303, old_cookies)


def test_signing_out_tells_the_provider_whose_sign_in_ends(provider, visitor, monkeypatch):
    monkeypatch.setattr(provider, "signs_out", True)
    provider.claims = MEMBER
    visitor.get("/", follow_redirects=True)
    visitor.get("/auth/logout", follow_redirects=True)
    assert provider.queries["/logout"]["client_id"] == "lab"
    assert provider.queries["/logout"]["id_token_hint"] == provider.last_token


def test_a_token_too_large_for_a_cookie_signs_in_and_out(oidc_url, provider, page, monkeypatch):
    monkeypatch.setattr(provider, "signs_out", True)
    provider.claims = MEMBER | {"groups": [os.urandom(16).hex() for _ in range(300)]}
    provider.queries.clear()
    page.goto(oidc_url)
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_text("You are signed out.")).to_be_visible()
    assert set(provider.queries["/logout"]) == {"client_id", "post_logout_redirect_uri"}


@pytest.mark.parametrize(
    "fault",
    [{"nonce": "another"}, {"aud": "another"}, {"iss": "https://other.invalid"}, {"exp": 1}],
    ids=str,
)
def test_a_token_that_is_not_meant_for_this_sign_in_is_refused(oidc_url, provider, visitor, fault):
    provider.claims = MEMBER | fault
    assert "did not finish" in visitor.get("/", follow_redirects=True).text
    assert_closed(oidc_url, 303, copy_of_cookies(visitor))


def test_a_token_signed_with_another_key_is_refused(provider, visitor, monkeypatch):
    monkeypatch.setattr(provider, "signing_key", oidc_provider.new_key())
    provider.claims = MEMBER
    assert "did not finish" in visitor.get("/", follow_redirects=True).text


def test_the_providers_answer_signs_in_only_the_browser_that_asked(oidc_url, provider, visitor):
    provider.claims = MEMBER
    at_provider = visitor.get("/auth/login").headers["location"]
    callback = visitor.get(at_provider).headers["location"]
    with client(oidc_url) as other:
        assert "did not finish" in other.get(callback, follow_redirects=True).text
    assert visitor.get(callback, follow_redirects=True).status_code == 200


def test_a_provider_that_is_down_ends_on_a_page(provider, visitor, monkeypatch):
    monkeypatch.setattr(provider, "down", True)
    assert "did not finish" in visitor.get("/", follow_redirects=True).text


def test_the_code_is_bound_to_its_sign_in_where_the_provider_can_do_that(provider, visitor, monkeypatch):
    monkeypatch.setattr(provider, "more_metadata", {"code_challenge_methods_supported": ["S256"]})
    provider.claims = MEMBER
    assert visitor.get("/", follow_redirects=True).status_code == 200
    assert provider.queries["/authorize"]["code_challenge_method"] == "S256"


@pytest.mark.parametrize("issuing_tenant, status", [("first", 200), ("second", 401)])
def test_a_provider_with_many_tenants_must_name_the_tokens_own(provider, visitor, monkeypatch, issuing_tenant, status):
    monkeypatch.setattr(provider, "more_metadata", {"issuer": provider.url + "/{tenantid}"})
    provider.claims = MEMBER | {"tid": "first", "iss": f"{provider.url}/{issuing_tenant}"}
    assert visitor.get("/", follow_redirects=True).status_code == status


def test_a_sign_in_lasts_30_days(oidc_url, monkeypatch):
    def cookie_of_age(days):
        monkeypatch.setattr(TimestampSigner, "get_timestamp", lambda signer: int(time.time()) - days * 24 * 3600)
        return {"Cookie": f"lesionlab-identity={identity_signed_with(COOKIE_SECRET)}"}

    assert_open(oidc_url, cookie_of_age(29))
    assert_closed(oidc_url, 303, cookie_of_age(31))


@pytest.mark.parametrize(
    "changes, status",
    [({}, 200), ({"allowed": ["kin.invalid"]}, 403), ({"cookie_secret": "t" * 40}, 303)],
    ids=["unchanged", "taken off the list", "new secret"],
)
def test_another_start_judges_a_cookie_by_its_own_settings(tmp_path, provider, visitor, changes, status):
    provider.claims = MEMBER
    visitor.get("/", follow_redirects=True)
    port = free_port()
    write_secrets(tmp_path, port, provider, **changes)
    with server(tmp_path, "--share", port=port, cwd=tmp_path) as url, client(url, copy_of_cookies(visitor)) as back:
        assert back.get("/_stcore/health").status_code == status


def test_streamlits_optional_settings_and_a_base_path_apply(tmp_path, provider, monkeypatch):
    tables = """
        client_kwargs = { prompt = "login" }
        logout_params = { id_token_hint = "", logout_hint = "{email}", skipped = "{absent}", federated = true }
    """
    port = free_port()
    write_secrets(tmp_path, port, provider, tables, redirect_uri="https://127.0.0.1:{port}/lab/oauth2callback")
    monkeypatch.setattr(provider, "signs_out", True)
    provider.claims = MEMBER
    environment = {"STREAMLIT_SERVER_BASE_URL_PATH": "lab"}
    with server(tmp_path, "--share", port=port, cwd=tmp_path, env=environment) as url, client(url) as visitor:
        assert visitor.get("/lab", follow_redirects=True).status_code == 200
        assert "You are signed out" in visitor.get("/lab/auth/logout", follow_redirects=True).text
    assert provider.queries["/authorize"]["prompt"] == "login"
    assert provider.queries["/logout"] == {
        "client_id": "lab",
        "post_logout_redirect_uri": f"{url}/lab/oauth2callback",
        "logout_hint": "one@lab.invalid",
        "federated": "true",
    }


def test_someone_who_is_refused_can_use_another_account(oidc_url, provider, page):
    provider.claims = {"email": "one@home.invalid"}
    page.goto(oidc_url)
    expect(page.get_by_role("alert")).to_contain_text("one@home.invalid is not on the list")
    provider.claims = MEMBER
    page.get_by_role("link", name="Sign out").click()
    page.get_by_role("link", name="Sign in").click()
    expect(page.get_by_label("Your name", exact=True)).to_have_value("Member 1")


def test_the_sidebar_signs_out_of_oidc(oidc_url, provider, page):
    provider.claims = MEMBER
    page.goto(oidc_url)
    sidebar = page.get_by_test_id("stSidebar")
    expect(sidebar).to_contain_text("one@lab.invalid")
    sidebar.get_by_role("button", name="Sign out").click()
    expect(page.get_by_text("You are signed out.")).to_be_visible()
