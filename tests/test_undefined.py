"""A score that no cell has is empty on every tab and in every export."""

import pytest
from scripts import run_page
from support import import_folder, put, run, study, subject_of

from lesionlab.service import results
from lesionlab.service.export import latex, report
from lesionlab.ui import server


@pytest.fixture(scope="module")
def cells(lab, tmp_path_factory):
    """Cells that always name the common class, so that precision is undefined."""
    rare = [f"b/{number}.png" for number in range(6)]
    common = [f"a/{number}.png" for number in range(6, 40)]
    dataset = import_folder(lab, put(tmp_path_factory.mktemp("rare"), *rare, *common))
    chosen = study(["gray", "hsv"], "ldn", "knn", balance="none", params={"knn": {"n_neighbors": 30}})
    return run(lab, dataset, chosen)


@pytest.fixture
def tab(lab, cells, monkeypatch):
    monkeypatch.setattr(server, "_labs", [lab])
    name = subject_of(lab, cells).dataset.record.name
    return lambda **state: run_page(name, "results", state, metric="precision")


def test_the_leaderboard_is_empty_and_crowns_nothing(tab):
    board = tab()
    assert board.dataframe[0].value["precision"].isna().all()
    assert board.dataframe[0].value["95% interval"].tolist() == ["", ""]
    assert not any("top" in text.value for text in board.markdown)


def test_a_cell_shows_a_dash(tab):
    assert {metric.label: metric.value for metric in tab(tab="Cell").metric}["Precision"] == "–"


@pytest.mark.parametrize(
    "name, part",
    [
        ("Charts", "Gray against color"),
        ("Charts", "Score against time"),
        ("Charts", "Pivot"),
        ("Cell", "Curves and threshold"),
        ("Compare", "Two cells"),
        ("Compare", "Two settings"),
    ],
)
def test_no_tab_fails(tab, name, part):
    assert not tab(tab=name, part=part).error


def test_documents_show_a_dash(lab, cells):
    subject = subject_of(lab, cells)
    ranked = results.rank(lab, cells, subject.outline, "precision").cells
    assert b"& -- &" in latex.tables(ranked, "precision", subject)
    assert "<td>–</td>" in report.html(ranked, "precision", subject, [], 0).decode()
