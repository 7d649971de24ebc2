"""A browser user cannot add code: whatever an upload is called, it stays out of the workspace's plugins folder."""

import io
import zipfile
from contextlib import closing

import pytest
from msgspec.structs import replace
from support import import_folder, picture, trained

from lesionlab.core.errors import UserError
from lesionlab.core.imaging.decode import encode
from lesionlab.core.models import file
from lesionlab.core.models.model import Model
from lesionlab.service import datasets, models
from lesionlab.service.lab import Lab

CODE = b"print('uploaded')\n"
IMAGES = [(f"{'ab'[seed % 2]}/{seed}.png", encode(picture(seed))) for seed in range(6)]
NAMES_THAT_LEAD_OUT = [
    *("../" * depth + "plugins/uploaded.py" for depth in range(1, 5)),
    "a/../../../plugins/uploaded.py",
    r"..\..\plugins\uploaded.py",
    "{home}/plugins/uploaded.py",
]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A workspace that has a plugins folder, as a lab's server would."""
    home = tmp_path_factory.mktemp("uploads") / "above" / "home"
    with closing(Lab(home)) as opened:
        (home / "plugins").mkdir(exist_ok=True)
        yield opened


def plugin_files(lab):
    return list((lab.home / "plugins").iterdir())


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files:
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("name", NAMES_THAT_LEAD_OUT)
def test_an_uploaded_file_cannot_name_the_plugins_folder(served, name):
    with pytest.raises(UserError, match="points outside"):
        datasets.keep_upload(served, [*IMAGES, (name.format(home=served.home), CODE)])
    assert plugin_files(served) == []


@pytest.mark.parametrize("name", NAMES_THAT_LEAD_OUT)
def test_an_entry_of_a_zip_cannot_name_the_plugins_folder(served, name):
    archive = zipped([*IMAGES, (name.format(home=served.home), CODE)])
    path = datasets.keep_upload(served, [("set.zip", archive)])
    with pytest.raises(UserError, match="points outside"):
        import_folder(served, path)
    assert plugin_files(served) == []


@pytest.mark.parametrize("as_zip", [False, True])
def test_a_folder_called_plugins_stays_inside_its_dataset(served, as_zip):
    files = [*IMAGES, ("plugins/uploaded.py", CODE)]
    if as_zip:
        files = [("plugins.zip", zipped(files))]
    dataset = import_folder(served, datasets.keep_upload(served, files))
    assert len(dataset.y) == len(IMAGES)
    assert plugin_files(served) == []


def test_a_mask_with_code_after_its_pixels_is_kept_among_the_imports(served):
    path = datasets.keep_mask(served, encode(picture(0)[..., 0]) + CODE)
    assert path.startswith(str(served.imports))
    assert plugin_files(served) == []


def test_neither_a_models_name_nor_its_entries_reach_the_plugins_folder(served, lab, dataset):
    model = trained(lab, dataset, "For an upload", size=32)
    models.delete(lab, model)
    renamed = Model(replace(model.manifest, name="../plugins/inside.py"), model.arrays)
    models.add(served, file.dumps(renamed))
    models.add(served, file.dumps(model), "../plugins/typed.py")

    with_code = io.BytesIO(file.dumps(model))
    with zipfile.ZipFile(with_code, "a") as archive:
        archive.writestr("../plugins/uploaded.py", CODE)
    with pytest.raises(UserError, match="not a Lesion Lab model"):
        models.add(served, with_code.getvalue())
    assert plugin_files(served) == []
