"""Any scikit-learn classifier as a plugin: its labels, its balance, and its saved models."""

import io
import pickle
import zipfile

import numpy as np
import pytest
import skops.io
from extending import EXTRA_TREES, LUV, TONES, write_plugin
from imblearn.ensemble import BalancedRandomForestClassifier
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
from support import cli, study, trained
from xgboost import XGBClassifier

import lesionlab
from lesionlab.core import plugins
from lesionlab.core.errors import UserError
from lesionlab.core.learning.classifiers import CLASSIFIERS
from lesionlab.core.learning.selection import class_weights
from lesionlab.core.models import file
from lesionlab.core.models.model import Model
from lesionlab.service import models

ESTIMATORS = [
    ExtraTreesClassifier(10, random_state=0),
    HistGradientBoostingClassifier(max_iter=5),
    SVC(decision_function_shape="ovo"),
    RidgeClassifier(),
    LinearDiscriminantAnalysis(),
    KNeighborsClassifier(),
    MLPClassifier((4,), max_iter=20, random_state=0),
    CalibratedClassifierCV(RidgeClassifier(), cv=2),
    GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2, scoring="balanced_accuracy"),
    make_pipeline(FunctionTransformer(lambda x: x + 1), SelectKBest(k=3), LogisticRegression()),
    XGBClassifier(n_estimators=3),
    BalancedRandomForestClassifier(5, random_state=0),
]


def blobs(seed, counts):
    y = np.repeat(np.arange(len(counts)), counts)
    x = np.random.default_rng(seed).normal(size=(len(y), 5)) + 1.2 * np.eye(5)[y]
    return x.astype(np.float32), y


def built(estimator, seed=0, params=None, **options):
    lesionlab.classifier("mine", estimator, **options)
    plugins.refresh()
    kind = CLASSIFIERS["mine"]
    return kind.build(kind.resolve(params or {}), seed)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("counts", [(40, 40), (30, 30, 30)])
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_a_plugin_labels_as_its_estimator_does_also_after_saving(estimator, counts):
    x, y = blobs(0, counts)
    unseen, _ = blobs(1, counts)
    fitted = built(estimator).fit(x, y)
    scores = fitted.class_scores(unseen)
    assert scores.argmax(axis=1).tolist() == clone(estimator).fit(x, y).predict(unseen).tolist()
    loaded = built(estimator)
    loaded.load_arrays(fitted.to_arrays())
    assert loaded.class_scores(unseen).tolist() == scores.tolist()


def test_an_estimators_own_threshold_decides_the_label_and_leaves_the_auc():
    x, y = blobs(0, (100, 100))
    estimator = FixedThresholdClassifier(LogisticRegression(), threshold=0.2)
    scores = built(estimator).fit(x, y).class_scores(x)
    estimator.fit(x, y)
    assert scores.argmax(axis=1).tolist() == estimator.predict(x).tolist()
    assert roc_auc_score(y, scores[:, 1]) == roc_auc_score(y, estimator.predict_proba(x)[:, 1])


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        LogisticRegression(class_weight="balanced"),
        LinearDiscriminantAnalysis(),
        make_pipeline(SelectKBest(k=3), LogisticRegression()),
        GridSearchCV(LogisticRegression(), {"C": [1]}, cv=2),
    ],
    ids=["takes weights", "weighs by itself", "takes none", "pipeline", "search"],
)
def test_class_weights_balance_every_estimator_once(estimator):
    x, y = blobs(0, (2000, 100))
    unseen, _ = blobs(1, (1000, 1000))
    predicted = built(estimator).fit(x, y, class_weights(y)).class_scores(unseen).argmax(axis=1)
    assert predicted.mean() == pytest.approx(0.5, abs=0.06)


def test_the_studys_seed_seeds_the_estimator():
    x, y = blobs(0, (40, 40))
    unseen, _ = blobs(1, (40, 40))
    first, again, other = (built(ExtraTreesClassifier(5), seed).fit(x, y).class_scores(unseen) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_study_sets_any_parameter_of_the_estimator():
    fitted = built(ExtraTreesClassifier(9), params={"n_estimators": 3, "max_depth": 2}).fit(*blobs(0, (40, 40)))
    assert [tree.get_depth() for tree in fitted.estimator.estimators_] == [2, 2, 2]
    with pytest.raises(UserError, match="mine has no parameter 'depth'"):
        study(classifiers="mine", params={"mine": {"depth": 2}})


OWN_CLASS = """
from sklearn.base import BaseEstimator, ClassifierMixin
class Nearest(ClassifierMixin, BaseEstimator):
    def __init__(self):
        super().__init__()
    def fit(self, x, y):
        self.means_ = np.array([x[y == label].mean(axis=0) for label in np.unique(y)])
        return self
    def predict(self, x):
        return np.square(x[:, None] - self.means_).sum(axis=2).argmin(axis=1)
lesionlab.classifier("nearest", Nearest())
"""


@pytest.mark.parametrize("classifier", ["extra-trees", "nearest"])
def test_a_model_of_plugins_predicts_alike_elsewhere_and_names_what_is_missing(
    lab, dataset, install, tmp_path, classifier
):
    install(TONES, LUV, EXTRA_TREES, OWN_CLASS)
    model = trained(lab, dataset, f"of {classifier}", "luv", "tones", classifier, size=40)
    saved = tmp_path / "saved.lesionmodel"
    saved.write_bytes(file.dumps(model))
    image = dataset.images["path"][0]

    write_plugin(tmp_path, "other_name.py", LUV, OWN_CLASS, EXTRA_TREES)
    assert "needs the descriptor 'tones', a plugin" in cli(tmp_path, "predict", saved, image, fails=True)
    write_plugin(tmp_path, "more.py", "# copied from a colleague", TONES)
    [there] = cli(tmp_path, "predict", saved, image)
    assert there["probabilities"] == pytest.approx(models.answer(model, image, None, {})["probabilities"])


def test_a_model_is_refused_once_its_plugin_is_edited_and_returns_with_it(lab, dataset, install):
    install(TONES)
    trained(lab, dataset, "of tones", "gray", "tones", "logistic", size=40)
    install(TONES.replace(">> 4", ">> 5"))
    with pytest.raises(UserError, match="'of tones' cannot be used.*another revision of the descriptor 'tones'"):
        models.load(lab, "of tones")
    install(TONES)
    assert models.load(lab, "of tones").manifest.name == "of tones"


def test_loading_a_model_runs_no_code_from_its_file(lab, dataset, install, tmp_path, monkeypatch):
    install(EXTRA_TREES)
    model = trained(lab, dataset, "of trees", "gray", "lbp", "extra-trees", size=40)
    with zipfile.ZipFile(io.BytesIO(model.arrays["classifier.skops"].tobytes())) as inner:
        assert {name.rpartition(".")[2] for name in inner.namelist()} == {"json", "npy"}

    mark = tmp_path / "ran.npy"
    writer = FunctionTransformer(lambda x: x).set_params(func=np.savetxt, kw_args={"fname": str(mark)})
    for payload, message in ((skops.io.dumps(writer), "holds numpy.savetxt"), (pickle.dumps(writer), "damaged")):
        forged = Model(model.manifest, model.arrays | {"classifier.skops": np.frombuffer(payload, np.uint8)})
        with pytest.raises(UserError, match=message):
            file.loads(file.dumps(forged))
    assert not mark.exists()


def test_an_estimator_with_unknown_parts_is_refused_until_its_author_trusts_them():
    from fractions import Fraction

    class Odd(RidgeClassifier):
        def fit(self, x, y):
            self.share_ = Fraction(1, 2)
            return super().fit(x, y)

    data = blobs(0, (20, 20))
    with pytest.raises(UserError, match=r"trusted=\['fractions.Fraction'\]"):
        built(Odd()).fit(*data).to_arrays()
    loaded = built(Odd(), trusted=["fractions.Fraction"])
    loaded.load_arrays(built(Odd(), trusted=["fractions.Fraction"]).fit(*data).to_arrays())
    assert loaded.estimator.share_ == Fraction(1, 2)
