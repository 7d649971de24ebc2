"""Running a page's script without a browser, to read the values behind its tables and charts."""

from streamlit.testing.v1 import AppTest
from support import ROOT


def run_page(dataset, page, state=(), **params):
    """Run a page on the server's workspace, with some of its state and its URL chosen."""
    app = AppTest.from_file(ROOT / "pages" / f"{page}.py", default_timeout=60)
    for key, value in {"dataset": dataset, **dict(state)}.items():
        app.session_state[key] = value
    app.query_params.update(params)
    app.run()
    assert not app.exception
    return app
