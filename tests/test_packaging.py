import os
import subprocess
import sys

from browsing import errors, new_page, settle
from playwright.sync_api import expect
from support import ROOT, free_port, listening


def test_streamlit_run_opens_a_direct_link_on_a_fresh_server(tmp_path, browser):
    port = free_port()
    environment = os.environ | {"LESIONLAB_HOME": str(tmp_path)}
    words = [
        sys.executable,
        "-m",
        "streamlit",
        "run",
        "streamlit_app.py",
        f"--server.port={port}",
        "--server.headless=true",
    ]
    with listening(subprocess.Popen(words, cwd=ROOT, env=environment), port) as url:
        page = new_page(browser)
        page.goto(f"{url}/results")
        settle(page)
        expect(page.get_by_text("No study has run")).to_be_visible()
        expect(page.get_by_test_id("stSidebarNavLink")).to_have_count(7)
        assert not errors(page)
        page.context.close()
