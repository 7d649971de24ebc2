"""The leakage audit of one cell."""

import streamlit as st

from lesionlab.core.percent import percent
from lesionlab.core.runtime.jobs import duration
from lesionlab.core.study.leakage import PROTOCOLS
from lesionlab.service import leakage
from lesionlab.service.figures import results as figures
from lesionlab.ui import jobs, shell
from lesionlab.ui.results.scope import Board
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain


def _found(audit: leakage.Audit, published: float) -> None:
    if found := audit.found():
        chart = figures.leakage(leakage.frame(found), audit.plan.outline.chance)
        st.plotly_chart(chart, key="leakage", alt="The honest score beside the leaky ones")
        st.dataframe(leakage.for_print(found), hide_index=True, alt="The audit's scores")
        st.caption(
            "In percent, with 95% intervals, each from one 80/20 split. Always naming the largest class gives "
            f"{percent(audit.plan.outline.baseline)} accuracy. "
            + f"**The paper reports {percent(published)}.** " * (published > 0)
            + "These scores never enter a leaderboard or make a model."
        )


def show(board: Board) -> None:
    st.write(
        "What would this recipe score under the shortcuts that inflate published numbers? With shuffled labels "
        "there is nothing to learn, so a balanced accuracy above chance is the leak."
    )
    with shell.errors():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            cell = board.pick()
            subject = board.subject_of(cell)
            audit = leakage.Audit(lab(), subject.learned_from, cell["recipe"])
            pending, refused = audit.remaining()
            seconds = sum(cost.seconds for cost in pending.values()) / lab().runner.workers.width
            label, running = (
                f"Run the audit · about {duration(seconds)}",
                bool(lab().running(key := f"audit {audit.cell}")),
            )
            if pending and st.button(label, type="primary", icon=":material/policy:", key=key, disabled=running):
                jobs.start(key, f"Leakage audit of {cell['title']}", audit.run)
                st.rerun()
        if subject.external:
            classes = ", ".join(subject.learned_from.classes)
            st.caption(
                plain(
                    f"These leaks arise in splitting one dataset. So the audit splits {subject.dataset.title}, with "
                    f"this cell's classes ({classes}), and leaves {subject.external.dataset} aside."
                )
            )
        if refused:
            st.warning(plain(refused), icon=":material/warning:")
        jobs.watch(key, lambda: _found(audit, float(cell["paper"])))
    st.markdown("\n".join(f"- **{title}.** {about}" for title, about in PROTOCOLS.values()))
