"""The audit, and the check of masks."""

from functools import lru_cache

import numpy as np
import streamlit as st

from lesionlab.core.datasets.dataset import Dataset
from lesionlab.core.imaging.prepare import Preparation
from lesionlab.core.imaging.segment import METHODS
from lesionlab.core.study.checks import check_dataset
from lesionlab.service import masks
from lesionlab.ui import gallery, jobs, study_form
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain

_audit = lru_cache(4)(check_dataset)


def findings(dataset: Dataset) -> None:
    for title, fine, text, rows in _audit(dataset):
        icon = ":green[:material/check_circle:]" if fine else ":orange[:material/warning:]"
        with st.container(border=True):
            st.markdown(f"{icon} **{title}.** {plain(text)}")
            if len(rows) and st.toggle("Show them", key=f"finding {title}"):
                images = dataset.images.iloc[rows]
                gallery.show(
                    dataset,
                    rows,
                    title,
                    [f"{label} · group {group}" for label, group in zip(images["label"], images["group"])],
                )


def mask_check(dataset: Dataset) -> None:
    method = st.segmented_control(
        "Masks", list(METHODS), default="auto", required=True, format_func=study_form.options_of("masks").__getitem__
    )
    st.caption(METHODS[method])
    preparation = Preparation(size=dataset.working_size, square=False, masks=method)  # type: ignore[arg-type]
    key = masks.key_of(dataset, preparation)
    jobs.watch(key)
    if (checked := masks.stored(lab(), key)) is None:
        if st.button("Check every mask", type="primary", disabled=bool(lab().running(key))):
            jobs.start(
                key, f"Check the masks of {dataset.title}", lambda job: masks.check(lab(), job, dataset, preparation)
            )
            st.rerun()
        gallery.show(dataset, np.arange(len(dataset.y)), "masks", per_page=12, preparation=preparation)
        return
    doubtful, scored = checked[checked["doubt"] != ""], checked["dice"].dropna().sort_values()
    with st.container(horizontal=True):
        st.metric(
            "Doubtful masks",
            f"{len(doubtful):,} of {len(checked):,}",
            border=True,
            help="Empty, tiny, huge, running off the image or barely unlike the skin.",
        )
        if len(scored):
            st.metric(
                "Mean Dice",
                f"{scored.mean():.3f}",
                border=True,
                help=f"Overlap with the dataset's {len(scored):,} own masks. 1 is perfect.",
            )
    views = ["Doubtful"] + ["Worst Dice"] * bool(len(scored))
    view = st.segmented_control("Show", views, default=views[-1], required=True)
    st.caption("Cyan is the chosen mask, and yellow the dataset's own.")
    captions = doubtful["doubt"] if view == "Doubtful" else scored.map("Dice {:.2f}".format)
    gallery.show(dataset, captions.index, f"masks {view}", captions.tolist(), 12, preparation)
