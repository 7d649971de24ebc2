import os
import subprocess
import sys
import zipfile

import pytest
from browsing import errors, new_page, settle
from playwright.sync_api import expect
from support import ROOT, free_port, listening


@pytest.fixture
def unpacked_wheel(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    return tmp_path / "site"


def test_the_wheel_claims_one_name_and_holds_the_app(unpacked_wheel):
    assert {path.name.partition("-")[0] for path in unpacked_wheel.iterdir()} == {"lesionlab"}
    assert (unpacked_wheel / "lesionlab/.streamlit/config.toml").exists()
    assert not list(unpacked_wheel.rglob("*.pyc"))
    code = "import lesionlab.streamlit_app as a, lesionlab.core.study.studyfile as s; s.load('paper-b'); print(a, s)"
    files = subprocess.check_output([sys.executable, "-c", code], cwd=unpacked_wheel, text=True)
    assert files.count(str(unpacked_wheel / "lesionlab")) == 2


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
