import io
import shutil
import subprocess
import xml.etree.ElementTree as ET

import openpyxl
import pandas as pd
import pytest
from support import import_folder, put, run, study

from core.datasets.dataset import View
from service import datasets, results
from service.export import figures, latex, report, tables
from ui.text import inert, plain

NAME = "=1+1 <b>$x_{$ & '50%'"


@pytest.fixture(scope="module")
def found(lab, dataset):
    view = datasets.add_view(lab, NAME, View(dataset.record.name, {"melanoma": NAME, "nevus": "ok"}))
    cells = run(lab, view, study(["gray", "hsv"], name=NAME))
    [outline] = lab.cells.outlines([cells["plan"][0]]).values()
    return results.rank(lab, cells, outline).cells, outline, view


def test_spreadsheets_hold_the_scores_and_no_formula(found):
    cells, _, view = found
    table = tables.scores(cells, view)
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


def test_names_stay_text_in_documents(found):
    cells, outline, view = found
    source = latex.tables(cells, "auc", outline, view).decode()
    assert (
        r"=1+1 \textless{}b\textgreater{}\$x\_\{\$ \& '50\%'" in source
        and rf"\textbf{{{100 * cells['auc'][0]:.1f} (" in source
    )
    page = report.html(cells, "auc", outline, view, [study(name=NAME)], 0.01).decode()
    assert "<b>$x" not in page and "&lt;b&gt;$x" in page and outline.key in page and 'src="http' not in page
    assert ET.fromstring(figures.render(figures.color_spaces(cells, "auc"), NAME, "svg")).tag.endswith("svg")
    assert figures.render(figures.leaderboard(cells, "auc"), NAME, "pdf").startswith(b"%PDF")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_a_long_latex_table_fits_its_pages(found, tmp_path):
    cells, outline, view = found
    many = pd.concat([cells] * 40 + [cells.assign(label="A long name · " * 8)] * 10, ignore_index=True).assign(
        paper=0.9
    )
    source = latex.tables(many, "balanced_accuracy", outline, view).decode()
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
    cells, outline, view = found
    bare = import_folder(lab, put(tmp_path, "a/1.png", "b/1.png"))
    assert "2 images have no lesion id" in report.methods(cells, outline, bare)
    assert "no lesion id" not in report.methods(cells, outline, view)


def test_names_stay_text_in_pages_and_charts():
    assert plain("*a* [b](c) $d$") == r"\*a\* \[b\]\(c\) \$d\$"
    assert inert("<b>$a$") == "&lt;b&gt;&#36;a&#36;"
