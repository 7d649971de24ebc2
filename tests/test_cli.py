import numpy as np
import pytest
from PIL import Image
from reference import plain_descriptors as plain
from support import cli, picture

from lesionlab.core.imaging.segment import dice


def test_from_import_to_predict(tmp_path, lesions):
    (study := tmp_path / "study.toml").write_text(
        'color_spaces = ["gray", "ycbcr"]\ndescriptors = ["ldn", "tcs"]\nclassifiers = ["svm-rbf"]'
    )
    found = cli(tmp_path, "import", lesions, "--name", "it's")
    assert [found[key] for key in ("images", "classes", "groups", "masks", "skipped")] == [
        100,
        {"melanoma": 40, "nevus": 60},
        80,
        100,
        [],
    ]

    cells = cli(tmp_path, "run", study, "--dataset", "it's")["cells"]
    assert [(cell["color_space"], cell["descriptor"]) for cell in cells] == [
        ("gray", "ldn"),
        (None, "tcs"),
        ("ycbcr", "ldn"),
    ]
    assert {(cell["selection"], cell["status"], cell["cached"], cell["left_out"]) for cell in cells} == {
        (None, "done", False, 0)
    }
    again = cli(tmp_path, "run", study, "--dataset", "it's", "--external", "demo")["cells"]
    assert all(
        new["cached"] and new["auc"] == old["auc"] and new["external"]["auc"] > 0.5 for new, old in zip(again, cells)
    )

    cli(tmp_path, "train", study, "--dataset", "it's", "--name", "m", "--out", tmp_path / "m.lesionmodel")
    image = lesions / "synthetic_0000a.jpg"
    [answer] = cli(tmp_path, "predict", "m", image)
    assert (answer["file"], answer["unfamiliar"], sum(answer["probabilities"].values())) == (
        str(image),
        False,
        pytest.approx(1),
    )
    assert (answer["label"] == "melanoma") == (answer["probabilities"]["melanoma"] >= answer["threshold"])
    assert answer["trained_on"]
    assert cli(tmp_path / "elsewhere", "predict", tmp_path / "m.lesionmodel", image) == [answer]
    assert "not a Lesion Lab model" in cli(tmp_path, "predict", study, image, fails=True)


def test_features(tmp_path):
    Image.fromarray(picture(0, (33, 47))).save(tmp_path / "é.png")
    [found] = cli(tmp_path, "features", tmp_path / "é.png", "--descriptor", "lbp+ldn", "--color-space", "ycbcr")
    channels = plain.channels(picture(0, (33, 47)), "ycbcr")
    assert found["values"] == np.concatenate([*map(plain.lbp, channels), *map(plain.ldn, channels)]).tolist()
    assert found["names"][256] == "LBP Cb: code 0" and len(found["names"]) == 936


def test_segment(tmp_path, lesions):
    cli(tmp_path, "segment", lesions / "synthetic_0001a.jpg", "--out", tmp_path / "out")
    mask = np.asarray(Image.open(tmp_path / "out" / "synthetic_0001a.png"))
    assert (
        set(mask.ravel()) == {0, 255}
        and dice(mask, np.asarray(Image.open(lesions / "synthetic_0001a_mask.png"))) > 0.85
    )
    assert "would overwrite" in cli(
        tmp_path, "segment", tmp_path / "out" / "synthetic_0001a.png", "--out", tmp_path / "out", fails=True
    )


@pytest.mark.parametrize(
    "words, message",
    [
        ("import nowhere --name x", "does not exist"),
        ("run paper-c --dataset demo", "neither a study file nor a preset"),
        ("run paper-b --dataset nothing", "no dataset 'nothing'"),
        ("features nothing.jpg --descriptor lbp", "does not exist"),
        ("predict nothing x.jpg", "no model 'nothing'"),
        ("serve --share", "Sharing needs sign-in"),
    ],
)
def test_a_mistake_names_its_cause(tmp_path, words, message):
    assert message in cli(tmp_path, *words.split(), fails=True)
