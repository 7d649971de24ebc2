import subprocess
import sys
from contextlib import ExitStack, closing

import pytest
from support import ROOT, free_port, import_folder, run, study, until

from lesionlab.service import results, studies
from lesionlab.service.lab import Lab

pytest.importorskip("distributed")


def test_a_cluster_that_loses_a_worker_gives_the_local_result(lab, dataset, lesions, tmp_path):
    chosen = study(["gray", "hsv", "lab"], ["ldn", "lbp"], ["svm-rbf", "xgboost"], size=80)
    address = f"tcp://127.0.0.1:{free_port()}"
    with ExitStack() as stack:

        def dask(*words):
            private = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *words, *private], cwd=ROOT, stderr=subprocess.DEVNULL
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        dask("scheduler", "--host", address)
        workers = [dask("worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        remote = stack.enter_context(closing(Lab(tmp_path, address)))
        until(lambda: remote.runner.workers.width == 2)
        copy = import_folder(remote, lesions)
        job = studies.start(remote, copy, chosen, "test")
        assert until(lambda: len(results.table(remote, copy.record.name))) < 12
        workers[0].kill()
        job.wait()
        found = results.table(remote, copy.record.name)
    assert found[["key", "error", "auc"]].equals(run(lab, dataset, chosen)[["key", "error", "auc"]])
