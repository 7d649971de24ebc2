"""Talking to an OIDC provider, through Authlib. The settings are those that Streamlit documents for `st.login`."""

import re
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any, NamedTuple

import httpx
import streamlit as st
from starlette.requests import Request
from starlette.responses import Response

from lesionlab.core.errors import UserError

_REQUIRED_SETTINGS = ("redirect_uri", "cookie_secret", "client_id", "client_secret", "server_metadata_url")
_DEFAULT_CLIENT_KWARGS = {"scope": "openid email profile", "prompt": "select_account"}
_PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)\}", re.ASCII)
_ANY_TENANT = "{tenantid}"  # in the issuer of Microsoft Entra ID's metadata for many tenants
_LONGEST_TOKEN_HINT = 3000  # characters; the address that holds the hint must fit into a cookie


class Proof(NamedTuple):
    """What a finished sign-in has established."""

    claims: Mapping[str, Any]  # of the checked ID token
    sign_out_url: str  # where this sign-in ends at the provider; empty if it offers no such address


class Provider:
    """The provider that `settings`, which is [auth] of secrets.toml, describes."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        _check_settings(settings)
        self._settings = settings

    @property
    def _redirect_uri(self) -> str:
        return self._settings["redirect_uri"].replace("{port}", str(st.get_option("server.port")))

    async def begin(self, request: Request) -> Response:
        """Send the browser to the provider. `request.session` keeps what `finish` checks the answer against."""
        client = await self._client()
        return await client.authorize_redirect(request, self._redirect_uri)

    async def finish(self, request: Request) -> Proof:
        """Trade the code that the browser has brought back for an ID token, and check that. Raise if anything fails."""
        client = await self._client()
        metadata = await client.load_server_metadata()
        token = await client.authorize_access_token(request, claims_options=await _issuer_check(client))
        claims = token["userinfo"]
        if endpoint := metadata.get("end_session_endpoint"):
            return Proof(claims, self._sign_out_url(endpoint, token["id_token"], claims))
        return Proof(claims, "")

    async def _client(self) -> Any:
        """Make a new client for each step, so that it knows the provider's present addresses and keys."""
        from authlib.integrations.starlette_client import OAuth

        client = OAuth().register(
            "provider",
            client_id=self._settings["client_id"],
            client_secret=self._settings["client_secret"],
            server_metadata_url=self._settings["server_metadata_url"],
            client_kwargs=_DEFAULT_CLIENT_KWARGS | dict(self._settings.get("client_kwargs", {})),
        )
        metadata = await client.load_server_metadata()
        if "S256" in (metadata.get("code_challenge_methods_supported") or []):
            client.client_kwargs["code_challenge_method"] = "S256"  # PKCE, which makes a stolen code useless
        return client

    def _sign_out_url(self, endpoint: str, id_token: str, claims: Mapping[str, Any]) -> str:
        """Add the standard's parameters to the provider's address, as `logout_params` changes them."""
        standard = {"client_id": self._settings["client_id"], "post_logout_redirect_uri": self._redirect_uri}
        if len(id_token) <= _LONGEST_TOKEN_HINT:
            standard["id_token_hint"] = id_token

        url = httpx.URL(endpoint).copy_merge_params(standard)
        for name, template in self._settings.get("logout_params", {}).items():
            if template == "":
                url = url.copy_remove_param(name)
            elif not isinstance(template, str):
                url = url.copy_set_param(name, template)
            elif value := _filled(template, {**claims, **standard}):
                url = url.copy_set_param(name, value)
        return str(url)


def _check_settings(settings: Mapping[str, Any]) -> None:
    if not find_spec("authlib"):
        raise UserError('OIDC needs an extra. Install it with: pip install ".[oidc]"')
    for name in _REQUIRED_SETTINGS:
        if not settings.get(name) or not isinstance(settings[name], str):
            raise UserError(f'OIDC needs {name} = "..." under [auth] in .streamlit/secrets.toml.')
    if not settings["redirect_uri"].startswith("https://"):
        raise UserError("redirect_uri must start with https://. Change it under [auth] and at the provider.")
    for name in ("client_kwargs", "logout_params"):
        if not isinstance(settings.get(name, {}), Mapping):
            raise UserError(f'{name} under [auth] must be a table. Write: {name} = {{ name = "value" }}')


def _filled(template: str, fields: Mapping[str, Any]) -> str:
    """Replace each `{field}` by its value. The result is empty if a field has no plain value."""
    values = [fields.get(name) for name in _PLACEHOLDER.findall(template)]
    if any(value == "" or not isinstance(value, str | int | float) for value in values):
        return ""
    return _PLACEHOLDER.sub(lambda match: str(fields[match[1]]), template)


async def _issuer_check(client: Any) -> dict[str, Any] | None:
    """Say how to check the issuer of a provider with many tenants. For any other, None leaves that to Authlib."""
    metadata = await client.load_server_metadata()
    if _ANY_TENANT not in metadata.get("issuer", ""):
        return None
    key_set = await client.fetch_jwk_set()
    keys = {key.get("kid"): key for key in key_set["keys"]}

    def is_the_tenants(claims: Any, issuer: str) -> bool:
        """The token must name its own tenant, and be signed with a key that may sign for that tenant."""
        tenant = claims.get("tid")
        key = keys.get(claims.header.get("kid"))
        if not isinstance(tenant, str) or key is None:
            return False
        templates = [metadata["issuer"], key.get("issuer", issuer)]
        return all(template.replace(_ANY_TENANT, tenant) == issuer for template in templates)

    return {"iss": {"essential": True, "validate": is_the_tenants}}
