import os
import shutil
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings
from support import SHARED, import_folder

from lesionlab.core.datasets import demo
from lesionlab.service.lab import Lab

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    with closing(Lab(tmp_path_factory.mktemp("workspace"))) as opened:
        yield opened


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
