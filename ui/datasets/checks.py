"""The checks of a dataset, and of its masks."""

from functools import lru_cache

import numpy as np
import pandas as pd
import streamlit as st

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.imaging.prepare import Preparation
from lesionlab.core.imaging.segment import METHODS
from lesionlab.core.study.checks import PICTURE_SEARCH, Finding, check_dataset
from lesionlab.service import masks
from lesionlab.ui import gallery, jobs, study_form
from lesionlab.ui.datasets import groups, manage
from lesionlab.ui.server import lab
from lesionlab.ui.text import label_title, plain

_MASKS_PER_PAGE = 12
_FINDING_WIDTHS = (5, 1)  # of its text and its control

_findings_of = lru_cache(maxsize=4)(check_dataset)


def findings(dataset: Dataset) -> None:
    """Show what could make this dataset's scores misleading, with the images concerned, and then its groups."""
    manage.follow_rescan(dataset.record)
    with st.container(border=True):
        for finding in _findings_of(dataset):
            _show_finding(dataset, finding)
    groups.show(dataset)


def _show_finding(dataset: Dataset, finding: Finding) -> None:
    icon = ":green[:material/check_circle:]" if finding.fine else ":orange[:material/warning:]"
    text, control = st.columns(_FINDING_WIDTHS)
    text.markdown(f"{icon} **{finding.title}.** {plain(finding.text)}")
    with control:
        if finding.title == PICTURE_SEARCH:
            manage.rescan_button(dataset.record)
        is_open = len(finding.rows) > 0 and st.toggle("Show them", key=f"finding {finding.title}")
    if is_open:
        images = dataset.images.iloc[finding.rows]
        captions = [f"{label_title(label)} · group {group}" for label, group in zip(images["label"], images["group"])]
        gallery.show(dataset, finding.rows, finding.title, captions)


def mask_check(dataset: Dataset) -> None:
    """Show the masks that a method finds. Once all have been checked, show the worst of them."""
    titles = study_form.options_of("masks")
    method = st.segmented_control(
        "Masks", list(METHODS), default="auto", required=True, format_func=lambda name: titles[name]
    )
    st.caption(METHODS[method])
    preparation = Preparation(size=dataset.working_size, square=False, masks=method)  # type: ignore[arg-type]
    key = masks.key_of(dataset, preparation)
    jobs.watch(key)

    checked = masks.stored(lab(), key)
    if checked is not None:
        _show_worst_masks(dataset, preparation, checked)
        return
    if st.button("Check every mask", type="primary", disabled=bool(lab().running(key))):
        title = f"Check the masks of {dataset.title}"
        jobs.start(key, title, lambda job: masks.check(lab(), job, dataset, preparation))
        st.rerun()
    gallery.show(dataset, np.arange(len(dataset.y)), "masks", per_page=_MASKS_PER_PAGE, preparation=preparation)


def _show_worst_masks(dataset: Dataset, preparation: Preparation, checked: pd.DataFrame) -> None:
    doubts = checked.loc[checked["doubt"] != "", "doubt"]
    dice = checked["dice"].dropna().sort_values()  # only images that came with a mask have one
    with st.container(horizontal=True):
        about = "Empty, tiny, huge, running off the image or barely unlike the skin."
        st.metric("Doubtful masks", f"{len(doubts):,} of {len(checked):,}", border=True, help=about)
        if not dice.empty:
            about = f"Overlap with the dataset's {len(dice):,} own masks. 1 is perfect."
            st.metric("Mean Dice", f"{dice.mean():.3f}", border=True, help=about)

    choices = ["Doubtful"]
    if not dice.empty:
        choices.append("Worst Dice")
    choice = st.segmented_control("Show", choices, default=choices[-1], required=True)
    st.caption("Cyan is the chosen mask, and yellow the dataset's own.")
    captions = doubts if choice == "Doubtful" else dice.map("Dice {:.2f}".format)
    gallery.show(
        dataset, captions.index, f"masks {choice}", captions.tolist(), per_page=_MASKS_PER_PAGE, preparation=preparation
    )
