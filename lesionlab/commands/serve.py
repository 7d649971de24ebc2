"""The command `serve`, which starts the dashboard for this computer or for a lab."""

import logging
import os
import socket
import tomllib
from argparse import Namespace
from pathlib import Path
from typing import Any

import streamlit as st

from lesionlab import APP
from lesionlab.core.errors import UserError
from lesionlab.ui import gate

_LOOPBACK = "127.0.0.1"
_EVERY_IPV4_ADDRESS = "0.0.0.0"
_EVERY_ADDRESS = "::"


def serve(args: Namespace) -> None:
    """Start the dashboard, and return when it has been stopped."""
    _pass_to_dashboard(args)

    # Streamlit looks for its configuration beside the command that was run, which is not where the app lies.
    config_text = (APP / ".streamlit" / "config.toml").read_text("utf-8")
    config = _dotted(tomllib.loads(config_text))
    if args.port:
        config["server.port"] = args.port

    if gate.shared():
        gate.configured_sign_in()  # a mistake in it stops the command before a certificate is made
        config["server.headless"] = True
        config |= _address_config(args.address)
        config |= _https_config(args.certificate, args.key)
        logging.getLogger("streamlit.config").addFilter(_is_not_restart_advice)
    elif args.certificate or args.key or args.behind_proxy or args.address:
        raise UserError("--certificate, --key, --behind-proxy and --address are for a shared server. Add --share.")

    from lesionlab.streamlit_app import app

    app.run(config=config)


def _pass_to_dashboard(args: Namespace) -> None:
    """The dashboard reads its options from the environment, so that `streamlit run` can have them too."""
    for folder in args.allow:
        if not Path(folder).expanduser().is_dir():
            raise UserError(f"--allow needs a folder, and {folder} is none.")
    if args.allow:
        os.environ["LESIONLAB_ALLOW"] = os.pathsep.join(args.allow)
    if args.share:
        os.environ["LESIONLAB_SHARE"] = "1"
    if args.behind_proxy:
        os.environ["LESIONLAB_BEHIND_PROXY"] = "1"
    if args.scheduler:
        os.environ["LESIONLAB_SCHEDULER"] = args.scheduler


def _address_config(address: str | None) -> dict[str, Any]:
    """Where a shared server listens. Plain HTTP stays on this machine unless an address is given."""
    from lesionlab.service import certificate

    if not address:
        address = _LOOPBACK if gate.behind_proxy() else _EVERY_IPV4_ADDRESS
    if address in (_EVERY_IPV4_ADDRESS, _EVERY_ADDRESS):
        return {"server.address": address, "browser.serverAddress": socket.gethostname()}

    own_addresses = [str(own) for own in certificate.machine_addresses()]
    if address not in own_addresses:
        raise UserError(f"--address needs an IP address of this machine: {', '.join(own_addresses)} or 0.0.0.0.")
    return {"server.address": address, "browser.serverAddress": address}


def _https_config(file: str | None, key_file: str | None) -> dict[str, Any]:
    """Choose a shared server's certificate, and print how to recognize it."""
    from lesionlab.service import certificate
    from lesionlab.service.upkeep import default_home

    if gate.behind_proxy():
        if file or key_file:
            raise UserError("--behind-proxy serves plain HTTP. Give the certificate and its key to the proxy.")
        print("Serving plain HTTP, for a proxy that serves HTTPS.", flush=True)
        return {"server.sslCertFile": "", "server.sslKeyFile": ""}

    if not file and not key_file:
        file = st.get_option("server.sslCertFile")
        key_file = st.get_option("server.sslKeyFile")
    if file and key_file:
        chosen = certificate.load(Path(file).expanduser(), Path(key_file).expanduser())
    elif file or key_file:
        raise UserError(
            "A certificate and its key go together. Give both --certificate and --key, "
            "or both STREAMLIT_SERVER_SSL_CERT_FILE and STREAMLIT_SERVER_SSL_KEY_FILE."
        )
    else:
        chosen = certificate.load_or_make(default_home())
        print("Browsers warn of a self-signed certificate. Go on only if they show the fingerprint below.")

    print(f"Certificate: {chosen.file}, valid until {chosen.expires:%Y-%m-%d}")
    print(f"SHA-256 fingerprint: {chosen.fingerprint}", flush=True)
    return {"server.sslCertFile": str(chosen.file), "server.sslKeyFile": str(chosen.key_file)}


def _is_not_restart_advice(record: logging.LogRecord) -> bool:
    """Once its options have been read, Streamlit takes ours for a late change, although it does apply them."""
    return "An update to the [server] config" not in record.getMessage()


def _dotted(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flatten nested tables: {"server": {"port": 1}} becomes {"server.port": 1}."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            flat |= _dotted(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat
