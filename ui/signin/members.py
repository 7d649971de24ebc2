"""The list of those who may enter, among all whom an OIDC provider knows."""

import re
import string
from collections.abc import Mapping
from typing import Any

from lesionlab.core.errors import UserError

_ADDRESS_OR_DOMAIN = re.compile(r"([^@\s*,]*@)?[\w-]+(\.[\w-]+)*")
_EXAMPLE = 'allowed = ["guest@example.org", "lab.example.org"]'
# `str.lower` also turns some other letters, such as the Kelvin sign, into ASCII ones.
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class Members:
    """Email addresses and whole domains, in any case. A domain does not include its subdomains."""

    def __init__(self, allowed: object) -> None:
        if not isinstance(allowed, list) or not allowed:
            raise UserError(
                "OIDC needs a list of the addresses or domains that may enter. "
                f"Put one under [auth] in .streamlit/secrets.toml: {_EXAMPLE}"
            )
        for entry in allowed:
            if not isinstance(entry, str) or not _ADDRESS_OR_DOMAIN.fullmatch(entry):
                raise UserError(f"{entry!r} under [auth] is neither an address nor a domain. Write: {_EXAMPLE}")
        self._allowed = {entry.removeprefix("@").translate(_ASCII_LOWER) for entry in allowed}

    def objection(self, identity: Mapping[str, Any]) -> str | None:
        """Say why the person with these OIDC claims may not enter, or return None if they may."""
        email = identity.get("email")
        if not isinstance(email, str) or "@" not in email:
            return "Your sign-in provider gave no email address for this account."

        # Some providers leave this claim out, and some send it as text.
        if identity.get("email_verified", True) not in (True, "true"):
            return f"Your sign-in provider has not verified the address {email}."

        address = email.translate(_ASCII_LOWER)
        domain = address.rpartition("@")[2]
        if address in self._allowed or domain in self._allowed:
            return None
        return f"{email} is not on the list of those who may use this Lesion Lab."
