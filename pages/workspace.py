import tempfile
from pathlib import Path

import streamlit as st

from ui import gate, jobs, shell
from ui.server import lab
from ui.text import plain, size


def backup() -> bytes:
    with tempfile.TemporaryDirectory(dir=lab().home) as folder:
        lab().backup(target := Path(folder, "backup.zip"))
        return target.read_bytes()


st.title("Workspace")
if not gate.shared():
    st.caption(plain(lab().home))
sizes = lab().sizes()
with st.container(horizontal=True):
    for part, count in sizes.items():
        st.metric(part, size(count), border=True)

running = [job for job in list(lab().jobs.values()) if job.state == "running"]
st.subheader("Queue", help="The job with the least work left goes first, and quick ones have a lane of their own.")
for job in running:
    st.markdown(plain(f"{job.title} · {job.who}"))
    jobs.watch(job.key)
if not running:
    st.caption("Nothing is running in this server.")

st.subheader("Cached features")
st.write("Dropping them frees space and loses no result. They are computed again when needed.")
if st.button("Drop cached features", icon=":material/delete_sweep:", disabled=bool(running)):
    with shell.errors():
        lab().features.drop()
        st.rerun()

st.subheader("Backup")
st.write(
    "A backup holds results, models, corrections and uploaded files. It leaves out cached features and source folders."
)
if sum(sizes.values()) - sizes["Cached features"] < 2**30:
    st.download_button(
        "Download a backup", backup, "lesionlab-backup.zip", icon=":material/download:", on_click="ignore"
    )
st.write("On the server, at any size. Restoring needs an empty workspace, so it never overwrites one:")
st.code(
    "lesionlab backup lesionlab-backup.zip\nLESIONLAB_HOME=new-folder lesionlab restore lesionlab-backup.zip", "bash"
)
