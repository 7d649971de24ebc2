"""The Experiment page's form. Its widgets are named after the keys of a study file."""

from itertools import combinations
from typing import Any, get_args, get_type_hints

import streamlit as st

from lesionlab.core import descriptors
from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.errors import UserError
from lesionlab.core.features.pictures import files_of
from lesionlab.core.imaging import color
from lesionlab.core.imaging.prepare import STEPS, Preparation
from lesionlab.core.imaging.segment import METHODS
from lesionlab.core.learning.classifiers import CLASSIFIERS
from lesionlab.core.learning.settings import Learning
from lesionlab.core.runtime import deep
from lesionlab.core.study import studyfile
from lesionlab.core.study.spec import PAPER_A_SIZE, Splitting, Study
from lesionlab.ui import shell, viewer

# key -> label, help, and a title for each value
CHOICES = {
    "masks": (
        "Masks",
        " ".join(f"**{name}**: {about}" for name, about in METHODS.items()),
        ["Auto", "k-means", "The dataset's"],
    ),
    "scaling": (
        "Scaling",
        (
            "Standard turns histograms into shares and standardises every feature. Hellinger takes the shares' "
            "roots first. Raw is paper A's way."
        ),
        ["Standard", "Hellinger", "Raw"],
    ),
    "fusion": (
        "Fusion of hybrids",
        "Concatenation gives wide descriptors more say. A product of kernels gives each part the same.",
        ["Concatenate", "Product of kernels"],
    ),
    "balance": (
        "Imbalance",
        (
            "Weights make rare classes count as much as common ones. SMOTE makes synthetic rows, inside the "
            "training part only."
        ),
        ["Class weights", "SMOTE", "Nothing"],
    ),
    "threshold": (
        "Thresholds",
        "Fit each class's threshold for balanced accuracy, on out-of-fold scores within the training part.",
        ["The classifier's", "Fitted"],
    ),
    "split": (
        "Split",
        (
            "Auto takes the dataset's own split if it has one, and k-fold otherwise. Every split keeps a lesion on "
            "one side."
        ),
        ["Auto", "The dataset's own", "k-fold", "Hold-out"],
    ),
}
_TYPES = get_type_hints(Preparation) | get_type_hints(Learning) | get_type_hints(Splitting)
CHANNELS = [
    color.canonical(f"{name}:{','.join(chosen)}")
    for name, space in color.COLOR_SPACES.items()
    for count in range(1, len(space.channels))
    for chosen in combinations(space.channels, count)
]
SIZES = ["auto", "native", "28", "128", "224", "256", "512"]


def options_of(key: str) -> dict[str, str]:
    return dict(zip(get_args(_TYPES[key]), CHOICES[key][2]))


def parse_size(text: str) -> int | str:
    return int(text) if text.strip().isdecimal() else text


def _kept(key: str) -> dict[str, Any]:
    return {"key": f"study {key}", "persist_state": "session"}


def fill(study: Study) -> None:
    """Set every widget from a study. Call it before the widgets are drawn."""
    keys, spaces = studyfile.to_keys(study), list(map(color.canonical, study.color_spaces))
    keys |= {
        "color_spaces": [space for space in spaces if ":" not in space],
        "channels": [space for space in spaces if ":" in space],
        "descriptors": [name for name in study.descriptors if name in descriptors.choices()],
        "hybrids": [name for name in study.descriptors if "+" in name],
        "classifiers": list(study.classifiers),
        "selections": list(study.selections),
        "also": [" ".join(pair) for pair in study.also],
        "size": str(study.preparation.size),
        "square": study.resolved(0).preparation.square,
    }
    for name in CLASSIFIERS:
        keys |= {f"{name} {key}": value for key, value in CLASSIFIERS[name].resolve(study.params.get(name, {})).items()}
    st.session_state.update({f"study {key}": value for key, value in keys.items()})


def _ticks(label: str, key: str, entries: dict[str, tuple[str, str]]) -> list[str]:
    about = "\n".join(f"- **{title}**: {text}" for title, text in entries.values())
    return st.pills(
        label,
        list(entries),
        selection_mode="multi",
        format_func=lambda name: entries[name][0],
        help=about,
        wrap=True,
        **_kept(key),
    )


def _choice(key: str) -> dict[str, Any]:
    label, about, _ = CHOICES[key]
    return {
        key: st.segmented_control(
            label,
            list(options_of(key)),
            format_func=options_of(key).__getitem__,
            required=True,
            help=about,
            **_kept(key),
        )
    }


def _number(key: str, label: str, low: float, high: float, about: str) -> dict[str, float]:
    return {key: st.number_input(label, low, high, help=about, width=170, **_kept(key))}


def _grid() -> dict[str, Any]:
    spaces = _ticks(
        "Color spaces", "color_spaces", {name: (space.title, space.about) for name, space in color.COLOR_SPACES.items()}
    )
    singles = _ticks(
        "Descriptors",
        "descriptors",
        {name: (descriptors.title(name), descriptors.about(name)) for name in descriptors.choices()},
    )
    left, right = st.columns(2)
    channels = left.multiselect(
        "Chosen channels",
        CHANNELS,
        format_func=color.title,
        placeholder="Is it just Cb?",
        help="Each entry is one more color space.",
        **_kept("channels"),
    )
    pairs = ["+".join(singles)] * (len(singles) > 1) + [
        "lbp+mbc",
        "lbp+phog",
        "ldn+tcs",
        *st.session_state["study hybrids"],
    ]
    about = f"A hybrid joins descriptors into one. Type any of {', '.join(descriptors.choices())}, with + between them."
    hybrids = right.multiselect(
        "Hybrids",
        list(dict.fromkeys(pairs)),
        accept_new_options=True,
        placeholder="Such as lbp+mbc",
        help=about,
        **_kept("hybrids"),
    )
    if also := st.session_state["study also"]:
        also = st.multiselect(
            "Beyond the grid", also, help="Further pairs of color space and descriptor.", **_kept("also")
        )
    chosen = _ticks(
        "Classifiers", "classifiers", {name: (kind.title, kind.about) for name, kind in CLASSIFIERS.items()}
    )
    networks = [name for name in chosen if CLASSIFIERS[name].network]
    needs_deep = networks or any(
        d.deep for name, d in descriptors.DESCRIPTORS.items() if name in "+".join(singles + hybrids).split("+")
    )
    if needs_deep and not deep.installed():
        st.warning(deep.INSTALL, icon=":material/extension:")
    named = singles + hybrids or ["pixels"] * (networks == chosen)
    return {
        "color_spaces": spaces + channels,
        "descriptors": named,
        "classifiers": chosen,
        "also": [pair.split() for pair in also],
    }


def _square_for_paper_a() -> None:
    st.session_state["study square"] = st.session_state["study size"] == str(PAPER_A_SIZE)


def _preparation(dataset: Dataset) -> dict[str, Any]:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        about = (
            "The longer side in pixels; type any number. Auto is this dataset's median, at most 512: "
            f"{dataset.working_size}."
        )
        sizes = list(dict.fromkeys([*SIZES, st.session_state["study size"]]))
        keys = {
            "size": parse_size(
                st.selectbox(
                    "Working size",
                    sizes,
                    accept_new_options=True,
                    help=about,
                    width=170,
                    on_change=_square_for_paper_a,
                    **_kept("size"),
                )
            )
        }
        keys |= _choice("masks") | {
            "square": st.checkbox("Square", help="Squeeze to a square, as paper A does at 28.", **_kept("square"))
        }
    with st.container(horizontal=True):
        keys |= {step: st.checkbox(title, help=about, **_kept(step)) for step, (title, about) in STEPS.items()}
    if st.toggle("Preview each stage"):
        row = st.number_input("Image", 1, len(dataset.y), width=170) - 1
        with shell.errors():
            study = studyfile.from_keys(keys | {"color_spaces": [], "descriptors": "shape", "classifiers": "logistic"})
            viewer.stages(
                files_of(dataset.images.iloc[[row]])[0]
                .load()
                .prepared(study.resolved(dataset.working_size).preparation)
            )
    return keys


def _parameters(name: str) -> dict[str, Any]:
    values: dict[str, Any] = {}
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{CLASSIFIERS[name].title}**", width=150)
        for key, parameter in CLASSIFIERS[name].parameters.items():
            if isinstance(parameter.default, str):
                values[key] = st.text_input(key, help=parameter.about, width=300, **_kept(f"{name} {key}"))
            else:
                low, high = map(type(parameter.default), parameter.bounds)
                form = "%g" if isinstance(low, float) else None
                values[key] = st.number_input(
                    key, low, high, format=form, help=parameter.about, width=150, **_kept(f"{name} {key}")
                )
    return values


def _learning() -> dict[str, Any]:
    with st.container(horizontal=True):
        keys: dict[str, Any] = _choice("balance") | _choice("scaling") | _choice("fusion") | _choice("threshold")
    with st.container(horizontal=True):
        rfe = (
            "Recursive feature elimination drops a linear SVM's weakest feature again and again, inside the "
            "training part."
        )
        keys["selections"] = _ticks(
            "Feature selection", "selections", {"none": ("All features", "No selection."), "rfe": ("RFE", rfe)}
        ) or ["none"]
        keys |= _number("keep", "Features to keep", 0, 10**6, "For RFE. 0 lets the inner cross-validation choose.")
        keys |= _number(
            "trials",
            "Parameter trials",
            0,
            1000,
            "Parameter sets to try by inner cross-validation. 0 takes those below.",
        )
        return keys | _number(
            "inner_folds", "Inner folds", 2, 20, "Folds of the cross-validation inside each training part."
        )


def _protocol() -> dict[str, Any]:
    with st.container(horizontal=True):
        return (
            _choice("split")
            | _number("folds", "Folds", 2, 100, "For k-fold.")
            | _number("test_fraction", "Test fraction", 0.01, 0.99, "For hold-out.")
            | _number(
                "repeats", "Repeats", 1, 1000, "Fresh shuffles of k-fold or hold-out. Scores are averaged over them."
            )
            | _number("seed", "Seed", 0, 2**31 - 1, "The same seed gives the same folds and fits.")
        )


def form(dataset: Dataset) -> Study | UserError:
    """Draw the form. Return its study, or what keeps it from being one."""
    keys = _grid()
    with st.expander("Preparation: size, cleaning and masks", icon=":material/tune:"):
        keys |= _preparation(dataset)
    with st.expander("Learning: imbalance, selection and parameters", icon=":material/model_training:"):
        keys |= _learning() | {"params": {name: _parameters(name) for name in keys["classifiers"]}}
    with st.expander("Evaluation: split, repeats and seed", icon=":material/rule:"):
        keys |= _protocol()
    try:
        if not keys["descriptors"] or not keys["classifiers"]:
            raise UserError("Tick at least one descriptor and one classifier.")
        return studyfile.from_keys(keys | {"paper": st.session_state["study paper"]})
    except UserError as error:
        return error
