"""The manual's examples, as written, on an installed package, in a folder with modules named like our own folders."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from browsing import errors, settle
from playwright.sync_api import expect
from support import ROOT, SHARED, server

from lesionlab.commands import arguments
from lesionlab.core.datasets import demo
from lesionlab.core.study import studyfile

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
USERS_MODULES = ("core.py", "store.py", "ui/forms.py", "service/__init__.py")
NO_COLLISION = """
import core, store, service, ui.forms, lesionlab, os
assert [each.OWNER for each in (core, store, service, ui.forms)] == ["user"] * 4
assert lesionlab.__file__.startswith(os.environ["PYTHONPATH"])
"""


def blocks(page, *languages):
    return re.findall(rf"^```(?:{'|'.join(languages)})\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def check(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def installed(requirement, site):
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--target", site]
    check(sys.executable, "-m", "pip", "install", *options, requirement)
    return site


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    check(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    return installed(next(folder.glob("*.whl")), folder / "site-packages")


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    """Install from a repository of the files as they are now, committed or not."""
    if not shutil.which("git"):
        pytest.skip("git is not on PATH")
    folder = tmp_path_factory.mktemp("git")
    ignored = shutil.ignore_patterns(".git", ".venv", ".tree", ".*cache", "__pycache__")
    repository = shutil.copytree(ROOT, folder / "repository", ignore=ignored)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], [*identity, "commit", "-m", "All"]):
        check("git", *words, cwd=repository)
    return installed(f"git+{repository.as_uri()}", folder / "site-packages")


class Desk(NamedTuple):
    """A user's folder and environment."""

    folder: Path
    environment: dict[str, str]

    def python(self, code):
        (self.folder / "example.py").write_text(code + NO_COLLISION, "utf-8")
        check(sys.executable, "example.py", cwd=self.folder, env=self.environment)

    def shell(self, lines):
        check("bash", "-euc", lines, cwd=self.folder, env=self.environment)


def desk_at(folder, site, lesions):
    for module in USERS_MODULES:
        (folder / module).parent.mkdir(exist_ok=True)
        (folder / module).write_text('OWNER = "user"')
    shutil.copytree(lesions, folder / "HAM10000")
    shutil.copy(next(lesions.glob("*.jpg")), folder / "photo.jpg")
    environment = {
        "HOME": str(folder),
        "LESIONLAB_HOME": str(folder / "workspace"),
        "PATH": os.pathsep.join([str(site / "bin"), os.environ["PATH"]]),
        "PYTHONPATH": str(site),
    }
    return Desk(folder, os.environ | environment)


def with_second_dataset(desk):
    (desk.folder / "PH2").mkdir()
    demo.write(desk.folder / "PH2", 16, seed=2)
    desk.shell("lesionlab import PH2 --name ph2")
    return desk


@pytest.fixture
def desk(tmp_path, from_wheel, lesions):
    return desk_at(tmp_path, from_wheel, lesions)


def package_files(site):
    files = (site / "lesionlab").rglob("*")
    return {
        file.relative_to(site): file.read_bytes()
        for file in files
        if file.is_file() and "__pycache__" not in file.parts
    }


def test_the_wheel_claims_one_name_and_holds_the_app(from_wheel):
    assert {path.name.partition("-")[0] for path in from_wheel.iterdir()} == {"lesionlab", "bin"}
    for file in (".streamlit/config.toml", "streamlit_app.py", "pages/home.py", "py.typed"):
        assert (from_wheel / "lesionlab" / file).exists()


def test_every_page_with_python_is_run_below():
    with_python = {page.name for page in PAGES if blocks(page, "python")}
    assert with_python == {"README.md", "python.md", "plugins.md", "own-tables.md"}


def test_the_python_page(desk):
    with_second_dataset(desk).python("".join(blocks(ROOT / "docs/python.md", "python")))


def test_the_readme_and_the_plugin_page(desk):
    desk.python("".join(blocks(ROOT / "README.md", "python")))
    plugin, study = blocks(ROOT / "docs/plugins.md", "python")
    nothing_failed = "assert set(lab.run(study, dataset='demo').table['status']) == {'done'}\n"
    desk.python(plugin + study + "    " + nothing_failed)


def test_the_page_on_own_tables(desk):
    page = ROOT / "docs/own-tables.md"
    desk.python("".join(blocks(page, "python")))
    desk.shell("".join(blocks(page, "sh", "bash")))


def test_the_tutorials_commands(desk):
    shutil.copytree(desk.folder / "HAM10000", desk.folder / "data/HAM10000")
    desk.shell("".join(blocks(ROOT / "docs/tutorial.md", "bash")))


def test_the_notebook(desk):
    desk.python(
        "import nbclient, nbformat\n"
        f"notebook = nbformat.read({str(ROOT / 'examples/tour.ipynb')!r}, 4)\n"
        "nbclient.execute(notebook)\n"
        "assert 'application/vnd.plotly.v1+json' in nbformat.writes(notebook)\n"
    )


def test_the_agreed_interface(desk):
    if not (SHARED / "interface.md").exists():
        pytest.skip("the working material is not beside this checkout")
    api, plugins = blocks(SHARED / "interface.md", "python")
    use = "mine = lesionlab.Study(color_spaces=['hsv'], descriptors=['tones'], classifiers=['extra-trees'])\n"
    use += "assert lesionlab.Lab().run(mine, dataset='ham').table['status'].tolist() == ['done']\n"
    with_second_dataset(desk).python(api + plugins + use)


def test_the_installed_dashboard_opens_in_that_folder(desk, page):
    with server(desk.folder / "workspace", env=desk.environment, cwd=desk.folder) as url:
        page.goto(f"{url}/workspace")
        settle(page)
        expect(page.get_by_role("heading", name="Backup")).to_be_visible()
        assert not errors(page)


def test_a_git_url_installs_the_wheels_files_and_they_run(from_git, from_wheel, tmp_path, lesions):
    assert package_files(from_git) == package_files(from_wheel)
    first_example = blocks(ROOT / "docs/python.md", "python")[0]
    with_second_dataset(desk_at(tmp_path, from_git, lesions)).python(first_example)


def test_the_commands_that_need_real_data_or_servers_at_least_parse():
    lines = "".join(block for page in PAGES for block in blocks(page, "sh", "bash"))
    commands = re.findall(r"(?:^|\s)lesionlab ([^&#\n]+)", lines.replace("\\\n", " "))
    assert len(commands) > 15
    for command in commands:
        arguments.parser().parse_args(shlex.split(command))


def test_the_study_files_load():
    files = [block for page in PAGES for block in blocks(page, "toml") if "descriptors =" in block]
    assert files
    for text in files:
        assert studyfile.loads(text.encode()).recipes()
