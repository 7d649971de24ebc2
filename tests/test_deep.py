"""The `deep` extra. Tiny networks with random weights stand in for the published ones, so nothing is downloaded."""

from contextlib import closing

import numpy as np
import pytest
from support import import_folder, run, study, trained
from test_models import assert_one_path

from lesionlab.core.descriptors import DESCRIPTORS, dinov2, resnet
from lesionlab.core.descriptors.pixels import SIDE
from lesionlab.core.errors import UserError
from lesionlab.core.learning.classifiers import CLASSIFIERS
from lesionlab.core.runtime import deep
from lesionlab.service.lab import Lab

PIXELS = SIDE * SIDE * 3
needs_deep = pytest.mark.skipif(not deep.installed(), reason="the deep extra is not installed")


def test_without_the_extra_a_cell_says_how_to_install_it(lab, dataset, monkeypatch):
    monkeypatch.setattr(deep, "installed", lambda: False)
    cells = run(lab, dataset, study([], "dinov2", ["logistic", "cnn"]))
    assert cells["error"].tolist() == [deep.INSTALL, deep.INSTALL]


@needs_deep
def test_embeddings_load_from_a_folder_and_are_keyed_by_their_weights(tmp_path, lesions, monkeypatch):
    import transformers

    monkeypatch.setenv("LESIONLAB_WEIGHTS", str(tmp_path))
    vision = transformers.Dinov2Config(hidden_size=384, num_attention_heads=6, mlp_ratio=1, patch_size=56)
    transformers.Dinov2Model(vision).save_pretrained(tmp_path / dinov2.WEIGHTS)
    convolutional = transformers.ResNetConfig(depths=[1, 1, 1, 1])
    transformers.ResNetModel(convolutional).save_pretrained(tmp_path / resnet.WEIGHTS)
    for path in sorted(lesions.glob("*_000?a.jpg")):
        is_odd = int(path.stem[-2]) % 2
        folder = tmp_path / "set" / ("b" if is_odd else "a")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / path.name).write_bytes(path.read_bytes())
    with closing(Lab(tmp_path / "home")) as lab:
        dataset = import_folder(lab, tmp_path / "set")
        for name in ("dinov2", "resnet"):
            assert_one_path(lab, dataset, trained(lab, dataset, name, [], name))
    before = DESCRIPTORS["resnet"].version()
    transformers.ResNetModel(convolutional).save_pretrained(tmp_path / resnet.WEIGHTS)
    assert DESCRIPTORS["resnet"].version() != before


@needs_deep
def test_the_cnn_learns_which_images_are_redder():
    x = np.random.default_rng(0).uniform(0, 200, (64, PIXELS)).astype(np.float32)
    y = np.arange(64) % 2
    x[y == 1, ::3] += 50
    network = CLASSIFIERS["cnn"].build({"epochs": 12}, 0).fit(x, y)
    assert network.score(x, y) > 0.9


@needs_deep
def test_a_model_of_the_cnn_holds_no_training_images(lab, dataset):
    model = trained(lab, dataset, "cnn", [], "pixels", "cnn", params={"cnn": {"epochs": 1}})
    assert_one_path(lab, dataset, model)
    assert [name for name, array in model.arrays.items() if PIXELS in array.shape and array.ndim > 1] == []


@needs_deep
def test_xception_has_the_published_shape_and_loads_weights(tmp_path, monkeypatch):
    from safetensors.torch import save_file

    from lesionlab.core.learning.classifiers import xception

    body = xception.body()
    imagenet_head = 2048 * 1000 + 1000
    assert sum(tensor.numel() for tensor in body.parameters()) == 22_855_952 - imagenet_head
    monkeypatch.setenv("LESIONLAB_WEIGHTS", str(tmp_path))
    (tmp_path / "mine").mkdir()
    save_file(body.state_dict() | {"fc.bias": body.bn1.bias.clone()}, tmp_path / "mine" / "model.safetensors")
    x = np.random.default_rng(0).uniform(0, 255, (4, PIXELS))
    y = np.arange(4) % 2
    model = CLASSIFIERS["xception"].build({"epochs": 1, "learning_rate": 1e-6, "weights": "mine"}, 0).fit(x, y)
    first_layer = body.conv1.weight.detach().numpy().ravel()
    np.testing.assert_allclose(model.weights_[: len(first_layer)], first_layer, atol=1e-4)
    assert model.class_scores(x).shape == (4, 2)
    save_file({"other": body.bn1.bias}, tmp_path / "mine" / "model.safetensors")
    with pytest.raises(UserError, match="does not hold"):
        model.fit(x, y)
