"""A cell records the versions that fitted it."""

import platform
from importlib.metadata import version

import numpy as np
from support import run, study

import lesionlab
from lesionlab.core.study import software


def recipe_of(classifier):
    return study(classifiers=classifier).resolved(64).recipes()[0]


def test_a_cell_names_the_versions_of_its_worker_and_not_of_the_server(lab, dataset, monkeypatch):
    monkeypatch.setattr(software, "__version__", "of the server")
    [text] = run(lab, dataset, study("gray", size=19))["software"]
    named = text.split(", ")
    assert named[:2] == [f"Lesion Lab {lesionlab.__version__}", f"Python {platform.python_version()}"]
    assert f"numpy {version('numpy')}" in named
    assert f"scikit-learn {version('scikit-learn')}" in named


def test_a_cell_names_only_the_libraries_that_its_recipe_uses(lab, dataset):
    cells = run(lab, dataset, study("gray", classifiers=["xgboost", "svm-rbf"], size=21))
    assert cells["software"].str.contains("xgboost").tolist() == [True, False]


def test_the_loaded_version_counts_and_not_the_installed_one(monkeypatch):
    monkeypatch.setattr(np, "__version__", "0.1")  # as in a process that started before an upgrade
    assert "numpy 0.1," in software.loaded_versions(recipe_of("svm-rbf"))


def test_workers_with_different_versions_are_all_named():
    assert software.merged(["numpy 2.4", "numpy 2.3", "numpy 2.4"]) == "numpy 2.3; numpy 2.4"
