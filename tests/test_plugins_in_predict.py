"""Plugins in the image viewer and on the Workspace and Predict pages, in a real browser.

The commands and the server are processes of their own, so these plugins never enter the registries of other tests.
"""

import pytest
from browsing import errors, press, settle, visit
from playwright.sync_api import expect
from support import cli, server

PLUGINS = '''
import lesionlab
import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

@lesionlab.descriptor("tones", title="*Tones*")
def tones(channel, mask):
    """Counts **16** tones."""
    return np.bincount(channel.ravel() >> 4, minlength=16)

@lesionlab.descriptor("means", title="LBP", per_channel=False)
def means(rgb, mask):
    """The mean color."""
    return rgb.mean(axis=(0, 1))

@lesionlab.descriptor("divides")
def divides(channel, mask):
    return 1 / 0

@lesionlab.color_space("warm", channels=["Red", "Green"])
def warm(rgb):
    return rgb[..., :2]

lesionlab.classifier("extra-trees", ExtraTreesClassifier(n_estimators=10))
'''
STUDY = """
color_spaces = ["warm"]
descriptors = ["tones"]
classifiers = ["extra-trees"]
size = 32
"""


@pytest.fixture(scope="module")
def plugin_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("with plugins") / "plugins"
    folder.mkdir()
    file = folder / "mine.py"
    file.write_text(PLUGINS)
    return file


@pytest.fixture(scope="module")
def url(plugin_file, lesions, tmp_path_factory):
    """A server whose only model is made of three plugins."""
    home = plugin_file.parents[1]
    study_file = tmp_path_factory.mktemp("study") / "study.toml"
    study_file.write_text(STUDY)
    cli(home, "import", lesions, "--name", "lesions")
    cli(home, "train", study_file, "--dataset", "lesions", "--name", "Own")
    with server(home) as address:
        yield address


@pytest.fixture(autouse=True)
def unedited_plugins(plugin_file):
    plugin_file.write_text(PLUGINS)


def pick(page, option):
    page.get_by_role("dialog").get_by_text(option, exact=True).click()
    settle(page)


@pytest.fixture
def viewer(url, page):
    visit(page, f"{url}/datasets?dataset=lesions")
    page.get_by_test_id("stBaseButton-tertiary").first.click()
    pick(page, "Channels and codes")
    return page.get_by_role("dialog")


def test_the_viewer_shows_a_plugins_values_on_a_plugins_channels(page, viewer):
    pick(page, "warm")
    pick(page, "*Tones*")
    expect(viewer.get_by_text("Counts **16** tones.")).to_be_visible()
    expect(viewer.get_by_text("Green, contrast stretched")).to_be_visible()
    expect(viewer.locator(".js-plotly-plot")).to_have_count(2)
    expect(viewer.get_by_text("codes of")).to_have_count(0)


def test_the_viewer_tells_a_plugin_from_a_built_in_of_the_same_title(page, viewer):
    pick(page, "LBP (2)")
    expect(viewer.get_by_text("The mean color.")).to_be_visible()
    pick(page, "LBP")
    expect(viewer.get_by_text("LBP codes of Cb")).to_be_visible()


def test_the_viewer_names_a_plugin_that_fails_and_carries_on(page, viewer):
    pick(page, "divides")
    expect(viewer.get_by_test_id("stAlertContentError")).to_contain_text("ZeroDivisionError")
    pick(page, "LDN")
    expect(viewer.get_by_text("LDN codes of Cb")).to_be_visible()
    assert not errors(page)


def test_workspace_lists_the_plugins_and_takes_no_code(url, page):
    visit(page, f"{url}/workspace")
    expect(page.get_by_role("row", name="extra-trees")).to_contain_text("classifier")
    expect(page.get_by_role("row", name="warm")).to_contain_text("mine.py")
    expect(page.get_by_role("alert").filter(has_text="'divides' in mine.py")).to_contain_text("ZeroDivisionError")
    page.get_by_text("How to add one").click()
    expect(page.get_by_text("none can be added from a browser")).to_be_visible()
    expect(page.get_by_test_id("stMain").locator("input, textarea")).to_have_count(0)


def test_workspace_names_a_file_that_has_just_broken(url, page, plugin_file):
    plugin_file.write_text("def (")
    visit(page, f"{url}/workspace")
    expect(page.get_by_role("alert").filter(has_text="mine.py is broken")).to_contain_text("SyntaxError")


def test_a_model_of_plugins_classifies_and_explains(url, page, lesions):
    visit(page, f"{url}/predict?dataset=lesions&source=Dataset")
    expect(page.get_by_text("What pushed the answer")).to_be_visible()
    expect(page.get_by_text("Green, contrast stretched")).to_be_visible()
    press(page, "Many images", "tab")
    page.locator("input[type=file]").set_input_files(sorted(lesions.glob("*.jpg"))[:3])
    expect(page.get_by_role("button", name="Download the table")).to_be_visible()


@pytest.mark.parametrize(
    "code, reason",
    [("", "a plugin that is missing here"), (PLUGINS.replace(">> 4", "// 17"), "has been edited since")],
    ids=["missing", "edited"],
)
def test_a_model_waits_for_its_plugin_and_is_not_taken_for_damaged(url, page, plugin_file, code, reason):
    plugin_file.write_text(code)
    visit(page, f"{url}/predict?dataset=lesions&source=Dataset")
    expect(page.get_by_text(reason)).to_be_visible()
    expect(page.get_by_role("button", name="Delete")).to_have_count(0)
    press(page, "Models", "tab")
    expect(page.get_by_text("Its file is sound")).to_be_visible()

    plugin_file.write_text(PLUGINS)
    press(page, "One image", "tab")
    expect(page.get_by_text(reason)).to_have_count(0)
    assert not errors(page)
