import io
import shutil
import subprocess
import xml.etree.ElementTree as ET

import numpy as np
import openpyxl
import pandas as pd
import pytest
from support import import_folder, put, run, study, subject_of

from lesionlab.core.datasets.dataset import View
from lesionlab.core.percent import percent, points, signed_points
from lesionlab.service import datasets, results
from lesionlab.service.export import figures, latex, report, tables
from lesionlab.service.figures import inert
from lesionlab.service.subjects import Subject
from lesionlab.ui.text import plain

NAME = "=1+1 <b>$x_{$ & '50%'"


@pytest.fixture(scope="module")
def found(lab, dataset):
    view = datasets.add_view(lab, NAME, View(dataset.record.name, {"melanoma": NAME, "nevus": "ok"}))
    cells = run(lab, view, study(["gray", "hsv"], name=NAME))
    subject = subject_of(lab, cells)
    return results.rank(lab, cells, subject.outline).cells, subject, view


def test_spreadsheets_hold_the_scores_and_no_formula(found):
    cells, subject, _ = found
    table = tables.scores(cells, subject)
    parsed = pd.read_csv(io.BytesIO(tables.to_csv(table)))
    assert parsed["auc"].tolist() == pytest.approx(cells["auc"].tolist()) and set(parsed["dataset"]) == {f"'{NAME}"}
    sheet = openpyxl.load_workbook(io.BytesIO(tables.to_excel(table))).active
    assert {cell.data_type for row in sheet for cell in row if cell.value == NAME} == {"s"}


def test_predictions_and_features_line_up_with_the_images(lab, found):
    cells, _, view = found
    table = tables.predictions(lab.cells.predictions(cells["key"][0]), view)
    assert (table["label"] == table["predicted"]).mean() == pytest.approx(cells["accuracy"][0])
    values = pd.read_parquet(io.BytesIO(tables.features(lab, view, cells["recipe"][0]).to_parquet()))
    assert (
        values["digest"].tolist() == view.images["digest"].tolist()
        and (values.iloc[:, 5:61].sum(axis=1) == 168 * 224).all()
    )


def test_names_stay_text_in_documents(lab, found):
    cells, subject, _ = found
    source = latex.tables(cells, "auc", subject).decode()
    assert (
        r"=1+1 \textless{}b\textgreater{}\$x\_\{\$ \& '50\%'" in source
        and rf"\textbf{{{points(cells['auc'][0])} (" in source
    )
    page = report.html(cells, "auc", subject, [lab.studies.list(NAME)[0].request], 0.01).decode()
    assert "<b>$x" not in page and "&lt;b&gt;$x" in page and subject.outline.key in page and 'src="http' not in page
    assert ET.fromstring(figures.render(figures.color_spaces(cells, "auc"), NAME, "svg")).tag.endswith("svg")
    assert figures.render(figures.leaderboard(cells, "auc"), NAME, "pdf").startswith(b"%PDF")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_a_long_latex_table_fits_its_pages(found, tmp_path):
    cells, subject, _ = found
    many = pd.concat([cells] * 40 + [cells.assign(label="A long name · " * 8)] * 10, ignore_index=True).assign(
        paper=0.9
    )
    source = latex.tables(many, "balanced_accuracy", subject).decode()
    (tmp_path / "t.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{source}\end{{document}}"
    )
    log = subprocess.check_output(["pdflatex", "-interaction=nonstopmode", "t"], cwd=tmp_path, text=True)
    assert (
        source.count("raggedright") == 100 + source.count("toprule")
        and "Overfull" not in log
        and "too large" not in log
    )


def test_the_methods_say_when_lesions_are_unknown(lab, found, tmp_path):
    cells, subject, _ = found
    bare = import_folder(lab, put(tmp_path, "a/1.png", "b/1.png"))
    assert "2 images have no lesion id" in report.methods(cells, Subject(bare, subject.outline))
    assert "no lesion id" not in report.methods(cells, subject)


def test_names_stay_text_in_pages_and_charts():
    assert plain("*a* [b](c) $d$") == r"\*a\* \[b\]\(c\) \$d\$"
    assert inert("<b>$a$") == "&lt;b&gt;&#36;a&#36;"


@pytest.mark.parametrize("score", [0.7425, np.float32(0.7425), 297 / 400, 1 - 0.2575])
def test_a_half_is_rounded_up_however_it_was_computed(score):
    assert percent(score) == "74.3%"


def test_undefined_scores_and_signs_are_written_plainly():
    assert [percent(None), percent(np.nan), points(1)] == ["–", "–", "100.0"]
    assert [signed_points(each) for each in (-0.0125, -1e-9, 0.0125)] == ["-1.3", "+0.0", "+1.3"]


def test_documents_round_as_the_page_does(found):
    cells, subject, _ = found
    halves = cells.assign(balanced_accuracy=0.7425, accuracy=0.7425)
    for document in (latex.tables(halves, "balanced_accuracy", subject), report.html(halves, "auc", subject, [], 0)):
        assert b"74.3" in document
    assert tables.for_print(halves, "balanced_accuracy").iloc[0, 1].startswith("74.3 (")
    assert tables.for_print(halves, "balanced_accuracy").iloc[0, 2] == "74.3"


def test_the_report_names_the_versions_that_computed_the_cells(found):
    cells, subject, _ = found
    page = report.html(cells.assign(software=["numpy 0.1", ""]), "auc", subject, [], 0).decode()
    assert "numpy 0.1 (1 of the cells); not recorded (1 of the cells)" in page
    assert np.__version__ not in page.partition("Provenance")[2]
