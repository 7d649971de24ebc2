"""The One image tab: the verdicts of the chosen models, side by side."""

from collections.abc import Sequence

import streamlit as st

from lesionlab.core.errors import UserError
from lesionlab.core.features.pictures import Picture
from lesionlab.core.imaging.decode import BadImage, decode
from lesionlab.core.imaging.prepare import Prepared
from lesionlab.core.imaging.segment import outlined
from lesionlab.core.models.model import Answer, Model
from lesionlab.core.percent import percent
from lesionlab.service import palette
from lesionlab.service.figures import cell as figures
from lesionlab.ui import shell, viewer
from lesionlab.ui.predict import explanation, inputs
from lesionlab.ui.predict.explanation import Verdict
from lesionlab.ui.text import plain


def show(chosen: Sequence[Model]) -> None:
    """Ask for an image, show each model's answer, and explain one of them."""
    case = inputs.ask_for_case(chosen)
    if case is None:
        st.caption("Bring a dermoscopy image, or take one from the dataset.")
        return
    try:
        picture = Picture(decode(case.data))
    except BadImage as error:
        raise UserError(f"This image cannot be used: {error}.") from None

    answer_widths = [1.6] if len(chosen) == 1 else [1.0 for _ in chosen]
    photo_column, *answer_columns = st.columns([1.0, *answer_widths], border=True)
    verdicts = {}
    for model, column in zip(chosen, answer_columns):
        with column, shell.errors():  # one model's plugin may fail on this image
            _show_name(model)
            values = model.blocks(picture, case.patient)
            answer = model.answer(picture, values)
            _show_answer(model, answer, model.trained_on(case.data))
            if answer.label is not None:
                verdicts[model.manifest.name] = Verdict(model, picture, values, answer.label)
    with photo_column:
        _show_photo(chosen[0].prepared(picture), is_lesion=bool(verdicts))
    if verdicts:
        explanation.show(_choose_verdict(verdicts))


def _show_name(model: Model) -> None:
    caption = model.manifest.name
    if model.manifest.synthetic:
        caption += " · trained on synthetic lesions"
    st.caption(plain(caption))


def _show_answer(model: Model, answer: Answer, trained_on_image: bool) -> None:
    if answer.label is None:
        st.warning(
            "This image is unlike the ones that the model learned from, so it gives no verdict.",
            title="Unfamiliar",
            icon=":material/help:",
        )
        return

    manifest = model.manifest
    probability = answer.probabilities[answer.label]
    st.subheader(
        plain(f"{answer.label}: {percent(probability, 0)}"),
        anchor=False,
        help="A calibrated probability, for images like the training set's and with its share of each class.",
    )
    colors = palette.of_classes(manifest.classes, manifest.positive)
    st.plotly_chart(
        figures.probabilities(answer.probabilities, colors),
        key=f"p {manifest.name}",
        config={"displayModeBar": False},
        alt="Probability of each class",
    )
    if probability < max(answer.probabilities.values()):
        st.info(plain(model.rule), title="Why not the likeliest class?", icon=":material/balance:")
    elif manifest.threshold is not None:
        st.caption(plain(model.rule))
    if trained_on_image:
        st.info("The model trained on this image, so this is no test of it.", icon=":material/school:")


def _show_photo(image: Prepared, is_lesion: bool) -> None:
    if is_lesion:
        viewer.picture(outlined(image.cleaned, image.found_mask), "The lesion's outline")
    else:
        viewer.picture(image.cleaned, "Your image")


def _choose_verdict(verdicts: dict[str, Verdict]) -> Verdict:
    names = list(verdicts)
    if len(names) == 1:
        return verdicts[names[0]]
    name = st.segmented_control("Explain", names, default=names[0], required=True, format_func=plain)
    return verdicts[name]
