import os
import shutil
from contextlib import closing

import pytest
from extending import write_plugin
from hypothesis import HealthCheck, settings
from support import SHARED, import_folder

from lesionlab.core import plugins
from lesionlab.core.datasets import demo
from lesionlab.core.plugins.declarations import OF_THIS_PROGRAM
from lesionlab.service.lab import Lab

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    with closing(Lab(tmp_path_factory.mktemp("workspace"))) as opened:
        yield opened


@pytest.fixture(autouse=True)
def no_plugins_left(tmp_path_factory):
    """The registries belong to the process, so a test's plugins must not reach the next one."""
    yield
    if plugins.statuses() or OF_THIS_PROGRAM:
        OF_THIS_PROGRAM.clear()
        plugins.refresh(tmp_path_factory.mktemp("no-plugins"))


@pytest.fixture
def install(lab):
    """Write a plugin file into the shared workspace, and load it."""

    def write(*texts, name="mine.py"):
        file = write_plugin(lab.home, name, *texts)
        lab.refresh_plugins()
        return file

    yield write
    shutil.rmtree(lab.home / "plugins", ignore_errors=True)


@pytest.fixture(scope="session")
def lesions(tmp_path_factory):
    """A folder of 100 synthetic images of 80 lesions. Do not change it."""
    folder = tmp_path_factory.mktemp("lesions")
    demo.write(folder, 80, seed=1)
    return folder


@pytest.fixture
def own_lesions(lesions, tmp_path):
    return shutil.copytree(lesions, tmp_path / "lesions")


@pytest.fixture(scope="session")
def dataset(lab, lesions):
    return import_folder(lab, lesions)


@pytest.fixture
def shared_data():
    if not (SHARED / "data").is_dir():
        pytest.skip("the real data is not beside this checkout")
    return SHARED / "data"


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright, closing(playwright.chromium.launch(executable_path=path)) as chromium:
        yield chromium


@pytest.fixture
def page(browser):
    from browsing import new_page

    opened = new_page(browser)
    yield opened
    opened.context.close()
