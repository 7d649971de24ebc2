"""The sections of the Workspace page."""

from collections.abc import Mapping

import pandas as pd
import streamlit as st

from lesionlab.core import plugins
from lesionlab.core.datasets.scratch import scratch_folder
from lesionlab.service import upkeep
from lesionlab.ui import jobs, shell
from lesionlab.ui.server import lab
from lesionlab.ui.text import GIGABYTE, plain, size

_REVISION_DIGITS = 8
_LARGEST_DOWNLOAD_BYTES = GIGABYTE  # Streamlit holds a download in memory
_EXAMPLE_PLUGIN = """import lesionlab
import numpy as np


@lesionlab.descriptor("tones")
def tones(channel, mask):
    return np.bincount(channel.ravel() >> 4, minlength=16)
"""
_BACKUP_COMMANDS = """lesionlab backup lesionlab-backup.zip
LESIONLAB_HOME=new-folder lesionlab restore lesionlab-backup.zip"""


def queue() -> None:
    """Show each job of this server with its progress, whoever has started it."""
    st.subheader("Queue", help="The job with the least work left goes first, and quick ones have a lane of their own.")
    running = jobs.running()
    for job in running:
        st.markdown(plain(f"{job.title} · {job.who}"))
        jobs.watch(job.key)
    if not running:
        st.caption("Nothing is running in this server.")


def plugin_list() -> None:
    """List the plugins, and the broken ones with their errors. There is no way to add one here, as it is code."""
    st.subheader("Plugins")
    statuses = plugins.statuses()
    working = [status for status in statuses if not status.error]
    broken = [status for status in statuses if status.error]
    if working:
        rows = [(status.kind, status.name, status.source, status.revision[:_REVISION_DIGITS]) for status in working]
        table = pd.DataFrame(rows, columns=["Kind", "Name", "Source", "Revision"])
        st.table(table.map(plain), hide_index=True)
    for status in broken:
        subject = f"'{status.name}' in {status.source}" if status.kind else status.source
        st.warning(plain(status.error), title=plain(f"{subject} is broken"), icon=":material/extension_off:")
    if not statuses:
        st.caption("There is no plugin yet. A plugin is your own color space, descriptor or classifier.")

    with st.expander("How to add one", icon=":material/extension:"):
        st.write(
            "On the server, put a Python file like this one into the workspace's `plugins` folder. "
            "A new or edited file shows at the next click. "
            "Or install a package with an entry point in the group `lesionlab.plugins`, and restart. "
            "A plugin is code that runs on the server, so none can be added from a browser."
        )
        st.code(_EXAMPLE_PLUGIN, language="python")


def cached_features() -> None:
    """Offer to drop the cached features, unless a job may be reading them."""
    st.subheader("Cached features")
    st.write("Dropping them frees space and loses no result. They are computed again when needed.")
    if st.button("Drop cached features", icon=":material/delete_sweep:", disabled=bool(jobs.running())):
        with shell.errors():
            upkeep.drop_features(lab())
            st.rerun()


def backup(sizes: Mapping[str, int]) -> None:
    """Offer a backup as a download if the workspace, whose parts have these sizes, is small enough."""
    st.subheader("Backup")
    st.write(
        "A backup holds results, models, corrections, uploaded files and plugins. "
        "It leaves out cached features and source folders."
    )
    backup_bytes = sum(sizes.values()) - sizes["Cached features"]
    # Two steps, because a download that makes its own content cannot show why it failed.
    if backup_bytes < _LARGEST_DOWNLOAD_BYTES and st.button("Make a backup", icon=":material/archive:"):
        with shell.errors():
            _offer_new_backup()
    st.write("On the server, at any size. Restoring needs a workspace without your work, so it overwrites none:")
    st.code(_BACKUP_COMMANDS, language="bash")


def _offer_new_backup() -> None:
    with st.spinner("Copying and checking the workspace"), scratch_folder(lab().home) as folder:
        target = folder / "backup.zip"
        lab().backup(target)
        content = target.read_bytes()
    st.download_button(
        f"Download the backup ({size(len(content))})",
        content,
        file_name="lesionlab-backup.zip",
        mime="application/zip",
        type="primary",
        icon=":material/download:",
        on_click="ignore",
    )
