import streamlit as st

from lesionlab.ui import shell
from lesionlab.ui.results import charts, compare, detail, export, leaderboard, leakage, library, scope, what_if

PARTS = {
    "Charts": charts.show,
    "Cell": detail.show,
    "What if": what_if.show,
    "Compare": compare.show,
    "Leakage audit": leakage.show,
    "Export": export.show,
}

st.title("Results")
view = scope.choose()
tab = shell.tabs(["Leaderboard", *PARTS, "Studies"])
if tab == "Studies":
    library.show(view)
elif not view.active:
    shell.next_step("No study has run on this dataset yet.", "experiment", "Set up an experiment")
elif tab == "Leaderboard":
    leaderboard.show(view)
elif (board := view.board()) and len(board.done):
    PARTS[tab](board)
else:
    st.info("No cell is done yet. The leaderboard shows how the study is going.", icon=":material/hourglass_top:")
