import streamlit as st

from lesionlab.core.datasets.unpack import scratch_folder
from lesionlab.service import upkeep
from lesionlab.ui import gate, jobs, shell
from lesionlab.ui.server import lab
from lesionlab.ui.text import plain, size


def backup() -> bytes:
    """Return a new backup's bytes, and keep no file of it."""
    with scratch_folder(lab().home) as folder:
        target = folder / "backup.zip"
        lab().backup(target)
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
        upkeep.drop_features(lab())
        st.rerun()

st.subheader("Backup")
st.write(
    "A backup holds results, models, corrections and uploaded files. It leaves out cached features and source folders."
)
fits_in_memory = sum(sizes.values()) - sizes["Cached features"] < 2**30
# Two steps, because a download that makes its own content cannot show why it failed.
if fits_in_memory and st.button("Make a backup", icon=":material/archive:"):
    with shell.errors():
        with st.spinner("Copying and checking the workspace"):
            content = backup()
        st.download_button(
            f"Download the backup ({size(len(content))})",
            content,
            "lesionlab-backup.zip",
            "application/zip",
            type="primary",
            icon=":material/download:",
            on_click="ignore",
        )
st.write("On the server, at any size. Restoring needs a workspace without your work, so it overwrites none:")
st.code(
    "lesionlab backup lesionlab-backup.zip\nLESIONLAB_HOME=new-folder lesionlab restore lesionlab-backup.zip", "bash"
)
