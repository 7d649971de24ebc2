"""`serve`."""

import os
import socket
import tomllib
from argparse import Namespace
from pathlib import Path

from core.errors import UserError
from lesionlab import APP


def serve(args: Namespace) -> None:
    if missing := [folder for folder in args.allow if not Path(folder).expanduser().is_dir()]:
        raise UserError(f"--allow needs a folder, and {missing[0]} is none.")
    settings = {
        "LESIONLAB_SHARE": "1" * args.share,
        "LESIONLAB_ALLOW": os.pathsep.join(args.allow),
        "LESIONLAB_SCHEDULER": args.scheduler,
    }
    os.environ.update({name: value for name, value in settings.items() if value})

    from streamlit_app import app
    from ui import gate

    # Streamlit looks for its configuration beside the command that was run, which is not where the app lies.
    config = dict(_dotted(tomllib.loads((APP / ".streamlit" / "config.toml").read_text("utf-8"))))
    if gate.shared():
        gate.sign_in_method()
        config |= {"server.address": "0.0.0.0", "browser.serverAddress": socket.gethostname(), "server.headless": True}
    app.run(config=config | ({"server.port": args.port} if args.port else {}))


def _dotted(table: dict, prefix: str = "") -> list[tuple[str, object]]:
    return [
        pair
        for key, value in table.items()
        for pair in (_dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)])
    ]
