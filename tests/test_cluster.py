import subprocess
import sys
from contextlib import ExitStack, closing
from typing import NamedTuple

import pytest
from extending import EXTRA_TREES, LUV, TONES, write_plugin
from support import ROOT, free_port, import_folder, run, study, until

import lesionlab
from lesionlab.service import results, studies
from lesionlab.service.lab import Lab

pytest.importorskip("distributed")

COMPARED = ["key", "error", "auc"]


class Cluster(NamedTuple):
    lab: Lab
    workers: list[subprocess.Popen]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    address = f"tcp://127.0.0.1:{free_port()}"
    with ExitStack() as stack:

        def dask(*words):
            private = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            command = [sys.executable, "-m", "dask", *words, *private]
            process = subprocess.Popen(command, cwd=ROOT, stderr=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        dask("scheduler", "--host", address)
        workers = [dask("worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        remote = stack.enter_context(closing(Lab(tmp_path_factory.mktemp("remote"), address)))
        until(lambda: remote.runner.workers.width == 2)
        yield Cluster(remote, workers)


def test_plugins_reach_workers_that_have_never_seen_them(cluster, lab, dataset, lesions):
    file = write_plugin(cluster.lab.home, "mine.py", TONES, LUV, EXTRA_TREES)
    lesionlab.descriptor("spread")(lambda channel, mask: [channel.std()])
    cluster.lab.refresh_plugins()
    file.unlink()
    chosen = study("luv", "tones+spread", "extra-trees", size=44, folds=2)
    found = run(cluster.lab, import_folder(cluster.lab, lesions), chosen)
    assert found["error"].tolist() == [""]
    assert found[COMPARED].equals(run(lab, dataset, chosen)[COMPARED])


def test_a_cluster_that_loses_a_worker_gives_the_local_result(cluster, lab, dataset, lesions):
    chosen = study(["gray", "hsv", "lab"], ["ldn", "lbp"], ["svm-rbf", "xgboost"], size=80)
    copy = import_folder(cluster.lab, lesions)
    job = studies.start(cluster.lab, copy, chosen, "test")
    assert until(lambda: len(results.table(cluster.lab, copy.record.name))) < 12
    cluster.workers[0].kill()
    job.wait()
    found = results.table(cluster.lab, copy.record.name)
    assert found[COMPARED].equals(run(lab, dataset, chosen)[COMPARED])
