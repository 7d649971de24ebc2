"""Age, sex and site: one form, with what is missing counted and imputed from training rows."""

import shutil

import numpy as np
import pandas as pd
import pytest
from support import import_folder, put, run, study, subject_of, trained

from lesionlab.core.datasets import patients
from lesionlab.core.datasets.external import suggest_external
from lesionlab.core.descriptors import clinical
from lesionlab.core.errors import UserError
from lesionlab.core.learning.scaling import Scaler, Span
from lesionlab.core.learning.settings import Learning
from lesionlab.core.runtime.jobs import Job
from lesionlab.service import leakage


@pytest.mark.parametrize(
    "column, text, fact, value",
    [
        ("age_approx", "45.0", "age", "45"),
        ("Age (years)", " 45,5 ", "age", "45.5"),
        ("age", "4.5E+01", "age", "45"),
        ("age", "４５．０", "age", "45"),
        ("age", "85+", "age", "85"),
        ("age", "45 years", "age", "45"),
        *(("age", text, "age", "") for text in ("", "0", "0.0", "-1", "999", "unknown", "40-49", "NA", "nan", "inf")),
        ("Gender", "F", "sex", "female"),
        ("sex", "unknown", "sex", ""),
        ("anatom_site_general", "anterior torso", "site", "torso"),
        ("localization", "scalp", "site", "head/neck"),
        ("site", "Back of hand", "site", "hands/feet"),
        ("site", "lower_extremity", "site", "lower extremity"),
        ("localization", "unknown", "site", ""),
    ],
)
def test_each_spelling_gives_one_form(column, text, fact, value):
    readable = {"age": "50", "sex": "male", "site": "torso"}[fact]
    table = pd.DataFrame({column: [text, readable]})
    assert patients.canonical(table)[fact].tolist() == [value, readable]


def test_a_site_of_clinics_is_no_body_site():
    table = pd.DataFrame({"site": ["Vienna"], "localization": ["scalp"], "age_approx": ["5"]})
    assert patients.canonical(table).iloc[0].to_dict() == {
        "site as given": "Vienna",
        "localization": "scalp",
        "age": "5",
        "site": "head/neck",
    }


def test_a_typed_value_that_cannot_be_read_is_refused():
    patients.check_typed({"age": "45", "sex": "F", "site": "unknown"})
    with pytest.raises(UserError, match="The age 'fourty' cannot be read"):
        patients.check_typed({"age": "fourty"})


@pytest.mark.parametrize("scaling", ["standard", "none"])
def test_a_missing_value_is_the_training_rows_mean(scaling):
    train = clinical.encode(pd.DataFrame({"age": ["20", "30", ""], "sex": ["male", "female", "female"]}))
    test = clinical.encode(pd.DataFrame({"age": ["", "25", "90"], "sex": ["", "", ""]}))
    scaler = Scaler(Learning(scaling=scaling), [Span("clinical", 9, False)]).fit(train)
    assert scaler.usual_[:3] == pytest.approx([25, 2 / 3, 1 / 3])
    without_age, of_mean_age, _ = scaler.transform(test)
    np.testing.assert_array_equal(without_age, of_mean_age)


def by_age(lab, lesions, folder, numbers, column):
    """Import some lesions whose class the age gives away. The first three ages are missing, each in its own way."""
    table = pd.read_csv(lesions / "labels.csv", dtype=str).iloc[numbers]
    ages = np.where(table["label"] == "melanoma", "70", "30").astype(object)
    ages[:3] = ["", "0", "n/a"]
    folder.mkdir()
    table = table[["image", "label", "lesion_id"]].assign(**{column: ages})
    table.to_csv(folder / "labels.csv", index=False)
    for name in table["image"]:
        shutil.copy(lesions / f"{name}.jpg", folder)
    return import_folder(lab, folder)


def test_ages_under_another_name_reach_an_external_test(lab, lesions, tmp_path):
    ours = by_age(lab, lesions, tmp_path / "ours", slice(50), "age")
    theirs = by_age(lab, lesions, tmp_path / "theirs", slice(50, 100), "age_approx")
    assert theirs.summary()["missing"] == {"age": 3}
    cells = run(lab, ours, study([], "clinical", "logistic"), suggest_external(ours, theirs)).query("external")
    assert cells["accuracy"].item() >= 47 / 50
    assert f"50 images of {theirs.record.name}, 3 have no age" in " ".join(subject_of(lab, cells).notes)


def test_every_step_copes_with_missing_values(lab, lesions, tmp_path):
    dataset = by_age(lab, lesions, tmp_path / "gaps", slice(50), "age")
    keys = {"selections": "rfe", "balance": "smote", "threshold": "balanced", "scaling": "none"}
    model = trained(lab, dataset, "with gaps", [], "clinical", "logistic", **keys)
    assert model.pipeline.scaler.usual_[0] == pytest.approx(pd.to_numeric(dataset.patients["age"]).mean())
    audited = leakage.Audit(lab, dataset, model.manifest.recipe, controls=False).run(Job())
    assert min(row["accuracy"] for row in audited) >= 0.8


@pytest.mark.parametrize(
    "table, sites",
    [
        ({"site": ["head_neck_face", "trunk", "foot", ""]}, ["head/neck", "torso", "hands/feet", ""]),
        ({"region": ["FOREARM", "LIP", "THIGH"]}, ["upper extremity", "head/neck", "lower extremity"]),
        ({"location": ["buttocks", "lower limbs", "genital areas"]}, ["torso", "lower extremity", "oral/genital"]),
    ],
    ids=["MILK10k", "PAD-UFES", "Derm7pt"],
)
def test_an_import_reads_the_sites_of_public_sets(table, sites):
    imported = patients.with_body_site(pd.DataFrame(table))
    assert patients.canonical(imported)["site"].tolist() == sites


def test_regions_of_a_country_are_no_body_sites():
    table = pd.DataFrame({"region": ["Palma", "Madrid", "Valencia"]})
    assert list(patients.with_body_site(table)) == ["region"]


def test_the_sites_of_a_stored_dataset_stay_as_they_were():
    stored = pd.DataFrame({"region": ["FACE", "FACE"], "location": ["buttocks", "back"]})
    assert patients.facts(stored)["site"].tolist() == ["", "torso"]


def test_an_imported_region_is_the_site(lab, tmp_path):
    put(tmp_path, "a.png", "b.png")
    (tmp_path / "metadata.csv").write_text("img_id,diagnostic,region\na.png,NEV,FACE\nb.png,MEL,NOSE\n")
    assert import_folder(lab, tmp_path).patients["site"].tolist() == ["head/neck", "head/neck"]
