"""Two clients use one workspace in a seeded random order, each acting on what it last looked at.

The test keeps its own account of what they have done. The workspace must agree with it after every step, and each
result must equal that of a fresh workspace which imports the account's images and labels.
"""

import itertools
import shutil
import tempfile
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from PIL import Image
from support import picture, run, study, trained

from core.datasets.dataset import Source
from core.errors import UserError
from core.imaging.decode import encode
from core.study.jobs import Job
from service import datasets, models, results
from service.lab import Lab
from store.workspace import restore

STUDY = study([], "moments", "gaussian-nb", folds=2)
MASK = encode(np.pad(np.full((20, 30), 255, np.uint8), ((14, 14), (17, 17))))
CLIENTS = st.sampled_from([0, 1])
NAMES = st.sampled_from(["one", "two"])
FILES = st.integers(0, 5)  # the other eight never change, so that both classes can always be learned


class InThisThread:
    """Workers without processes, which would take longer to start than these tasks take."""

    width = 1

    def submit(self, job, function, *args, threads=1):
        future = Future()
        future.set_result(function(*args))
        return future

    def close(self):
        pass


def open_lab(home):
    lab = Lab(home)
    lab.workers.close()
    lab.workers = lab.runner.workers = InThisThread()
    return lab


@dataclass
class Account:
    """One import of the source, with its corrections by the number of the file."""

    id: str
    corrections: dict = field(default_factory=dict)


class TwoClients(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.source = self.folder / "source"
        self.source.mkdir()
        self.serial = itertools.count()
        self.files = [f"lesion {number}.png" for number in range(14)]
        self.numbers = {name: number for number, name in enumerate(self.files)}  # also of earlier names
        self.labels = ["a", "b"] * 7
        for number, name in enumerate(self.files):
            Image.fromarray(picture(number)).save(self.source / name)
        self.write_table(self.source, self.labels)
        self.labs = [open_lab(self.folder / "home") for _ in range(2)]
        self.accounts = {}
        self.screens = [{}, {}]
        self.scores = {}
        self.models = {}
        self.add(0, "one")

    def teardown(self):
        for lab in self.labs:
            lab.close()
        shutil.rmtree(self.folder)

    def write_table(self, folder, labels):
        pd.DataFrame({"image": self.files, "label": labels}).to_csv(folder / "labels.csv", index=False)

    def attempt(self, client, name, act):
        """Act on a client's screen. It must work if that is up to date, and must not if its dataset is gone."""
        shown = self.screens[client].get(name)
        if shown is None:
            return None
        lab = self.labs[client]
        same_dataset = name in self.accounts and self.accounts[name].id == shown.record.id
        up_to_date = same_dataset and lab.datasets.get(name).record == shown.record
        try:
            act(lab, shown)
        except UserError:
            assert not up_to_date
            return None
        assert same_dataset
        return shown

    @rule(client=CLIENTS)
    def look(self, client):
        self.screens[client] = {name: self.labs[client].datasets.get(name) for name in self.accounts}

    @rule(client=CLIENTS, name=NAMES)
    def add(self, client, name):
        dataset = datasets.add(self.labs[client], Job(), name, Source(str(self.source)))
        self.accounts.setdefault(name, Account(dataset.record.id))
        self.look(client)

    @rule(client=CLIENTS, name=NAMES, number=FILES, change=st.sampled_from(["a", "B", "excluded", "mask"]))
    def correct(self, client, name, number, change):
        def act(lab, shown):
            changes = {"excluded": {"excluded": True}, "mask": {"mask": datasets.keep_mask(lab, MASK)}}
            for file in shown.images["name"]:
                if self.numbers[file] == number:
                    datasets.correct(lab, shown, file, **changes.get(change, {"label": change}))
                    kind = change if change in changes else "label"
                    self.accounts[name].corrections.setdefault(number, {})[kind] = change.lower()

        shown = self.screens[client].get(name)
        if shown and number in map(self.numbers.get, shown.images["name"]):
            self.attempt(client, name, act)

    @rule(client=CLIENTS, name=NAMES)
    def undo(self, client, name):
        shown = self.screens[client].get(name)
        for file in list(shown.record.edits if shown else [])[:1]:
            if self.attempt(client, name, lambda lab, shown, file=file: datasets.undo(lab, shown.record, file)):
                del self.accounts[name].corrections[self.numbers[file]]

    @rule(client=CLIENTS, name=NAMES)
    def rescan(self, client, name):
        self.attempt(client, name, lambda lab, shown: datasets.rescan(lab, Job(), shown.record))

    @rule(client=CLIENTS, name=NAMES)
    def remove(self, client, name):
        if self.attempt(client, name, lambda lab, shown: datasets.remove(lab, shown.record)):
            del self.accounts[name]

    @rule(number=FILES)
    def correct_the_table(self, number):
        self.labels[number] = "b" if self.labels[number] == "a" else "a"
        self.write_table(self.source, self.labels)

    @rule(number=FILES)
    def save_a_file_again(self, number):
        Image.fromarray(picture(number)).save(self.source / self.files[number], compress_level=next(self.serial) % 10)

    @rule(client=CLIENTS, number=FILES)
    def rename_a_file(self, client, number):
        lab = self.labs[client]
        for name in self.accounts:  # a file that is both saved again and renamed between two scans is a new file
            datasets.fresh(lab, Job(), name)
        new = f"renamed {next(self.serial)}.png"
        (self.source / self.files[number]).rename(self.source / new)
        self.files[number] = new
        self.numbers[new] = number
        self.write_table(self.source, self.labels)
        for name in self.accounts:
            datasets.rescan(lab, Job(), lab.datasets.get(name).record)

    def fresh_result(self, corrections):
        folder = shutil.copytree(self.source, self.folder / f"clean {next(self.serial)}")
        of_each = [corrections.get(number, {}) for number in range(len(self.files))]
        self.write_table(folder, [each.get("label", label) for each, label in zip(of_each, self.labels)])
        for file, each in zip(self.files, of_each):
            if "excluded" in each:
                (folder / file).unlink()
            elif "mask" in each:
                (folder / file.replace(".png", "_mask.png")).write_bytes(MASK)
        with closing(open_lab(self.folder / f"fresh {next(self.serial)}")) as lab:
            dataset = datasets.add(lab, Job(), "clean", Source(str(folder)))
            [key] = run(lab, dataset, study([], "moments", "gaussian-nb", folds=2, masks="dataset"))["key"]
            return dataset.y, lab.cells.predictions(key).scores

    @precondition(lambda self: self.accounts)
    @rule(client=CLIENTS, data=st.data())
    def run_a_study(self, client, data):
        lab = self.labs[client]
        name = data.draw(st.sampled_from(sorted(self.accounts)))
        dataset = datasets.fresh(lab, Job(), name)
        cell = run(lab, dataset, STUDY).iloc[0]
        y, scores = self.fresh_result(self.accounts[name].corrections)
        np.testing.assert_array_equal(dataset.y, y)
        np.testing.assert_array_equal(lab.cells.predictions(cell["key"]).scores, scores)
        self.scores[name, cell["study"]] = cell["auc"]

    @precondition(lambda self: "one" in self.accounts)
    @rule(client=CLIENTS, name=NAMES)
    def train_or_rename_a_model(self, client, name):
        lab = self.labs[client]
        if name in self.models:
            new = f"renamed {next(self.serial)}"
            models.rename(lab, models.load(lab, name), new)
            self.models[new] = self.models.pop(name)
        else:
            dataset = datasets.fresh(lab, Job(), "one")
            self.models[name] = trained(lab, dataset, name, [], "moments", "gaussian-nb").identity

    @rule(client=CLIENTS)
    def back_up_and_move_to_the_restored_copy(self, client):
        number = next(self.serial)
        if not (self.accounts or self.scores or self.models):
            return
        self.labs[client].backup(self.folder / f"{number}.zip")
        for lab in self.labs:
            lab.close()
        shutil.rmtree(self.labs[0].home)
        restore(self.folder / f"{number}.zip", self.folder / f"home {number}")
        self.labs = [open_lab(self.folder / f"home {number}") for _ in range(2)]

    @invariant()
    def nothing_is_lost(self):
        lab = next((lab for lab in self.labs if lab.database._connection), self.labs[0])  # a handover takes time
        assert set(lab.datasets.names()) == set(self.accounts)
        for name, account in self.accounts.items():
            stored = {
                self.numbers[file]: (edit.label and edit.label.lower(), bool(edit.mask), edit.excluded)
                for file, edit in lab.datasets.get(name).record.edits.items()
            }
            assert stored == {
                number: (each.get("label"), "mask" in each, "excluded" in each)
                for number, each in account.corrections.items()
            }
        for (name, key), auc in self.scores.items():
            assert results.table(lab, name).set_index("study").at[key, "auc"] == auc
        assert {name: models.load(lab, name).identity for name in models.names(lab)} == self.models


TestTwoClients = TwoClients.TestCase
TestTwoClients.settings = settings(max_examples=8, stateful_step_count=30)
