"""Two clients use one workspace in a seeded random order, each acting on what it last looked at.

The test keeps its own account of what they have done. The workspace must agree with it after every step, and each
result must equal that of a fresh workspace which imports the account's images and labels.
"""

import itertools
import random
import shutil
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import picture, run, study, trained

from lesionlab.core.datasets.dataset import Source
from lesionlab.core.errors import UserError
from lesionlab.core.imaging.decode import encode
from lesionlab.core.runtime.jobs import Job
from lesionlab.service import datasets, models, results
from lesionlab.service.lab import Lab
from lesionlab.store.workspace import restore

STUDY = study([], "moments", "gaussian-nb", folds=2)
MASK = encode(np.pad(np.full((20, 30), 255, np.uint8), ((14, 14), (17, 17))))
FILES = 14
CHANGING_FILES = 6  # the others never change, so that both classes can always be learned
ROUNDS = 4
STEPS_IN_A_ROUND = {
    "look": 2,
    "add": 3,
    "correct": 9,
    "undo": 2,
    "rescan": 2,
    "remove": 2,
    "correct_the_table": 2,
    "save_a_file_again": 2,
    "rename_a_file": 2,
    "run_a_study": 4,
    "train_or_rename_a_model": 1,
    "move_to_a_restored_backup": 1,
}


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
    lab.workers = InThisThread()
    lab.runner.workers = lab.workers
    return lab


@dataclass
class Account:
    """One import of the source, with its corrections by the number of the file."""

    id: str
    corrections: dict = field(default_factory=dict)


class TwoClients:
    """Each step takes the client that acts, the name of a dataset, and the number of a file."""

    def __init__(self, folder, rng):
        self.folder = folder
        self.rng = rng
        self.source = folder / "source"
        self.source.mkdir()
        self.serial = itertools.count()
        self.files = [f"lesion {number}.png" for number in range(FILES)]
        self.numbers = {name: number for number, name in enumerate(self.files)}  # also of earlier names
        self.labels = ["a", "b"] * (FILES // 2)
        for number, name in enumerate(self.files):
            Image.fromarray(picture(number)).save(self.source / name)
        self.write_table(self.source, self.labels)
        self.labs = [open_lab(folder / "home") for _ in range(2)]
        self.accounts = {}  # by the dataset's name
        self.screens = [{}, {}]  # the datasets as each client last saw them
        self.scores = {}  # the AUC by the dataset's name and the study's id
        self.models = {}  # the identity of each, by its name
        self.refused = 0

    def close(self):
        for lab in self.labs:
            lab.close()

    def write_table(self, folder, labels):
        pd.DataFrame({"image": self.files, "label": labels}).to_csv(folder / "labels.csv", index=False)

    def attempt(self, client, shown, act):
        """Act on a client's screen. It must work if that is up to date, and must not if its dataset is gone."""
        lab = self.labs[client]
        name = shown.record.name
        same_dataset = name in self.accounts and self.accounts[name].id == shown.record.id
        up_to_date = same_dataset and lab.datasets.get(name).record == shown.record
        try:
            act(lab)
        except UserError:
            assert not up_to_date
            self.refused += 1
            self.look(client)
            return False
        assert same_dataset
        return True

    def look(self, client, name=None, number=None):
        self.screens[client] = {known: self.labs[client].datasets.get(known) for known in self.accounts}

    def add(self, client, name, number):
        dataset = datasets.add(self.labs[client], Job(), name, Source(str(self.source)))
        self.accounts.setdefault(name, Account(dataset.record.id))
        self.look(client)

    def correct(self, client, name, number):
        shown = self.screens[client].get(name)
        files = [file for file in shown.images["name"] if self.numbers[file] == number] if shown else []
        mask = datasets.keep_mask(self.labs[client], MASK)
        kind, value = self.rng.choice([("label", "a"), ("label", "B"), ("excluded", True), ("mask", mask)])
        if files and self.attempt(client, shown, lambda lab: datasets.correct(lab, shown, *files, **{kind: value})):
            self.accounts[name].corrections.setdefault(number, {})[kind] = value

    def undo(self, client, name, number):
        shown = self.screens[client].get(name)
        if shown and shown.record.edits:
            file = self.rng.choice(sorted(shown.record.edits))
            if self.attempt(client, shown, lambda lab: datasets.undo(lab, shown.record, file)):
                del self.accounts[name].corrections[self.numbers[file]]

    def rescan(self, client, name, number):
        shown = self.screens[client].get(name)
        if shown:
            self.attempt(client, shown, lambda lab: datasets.rescan(lab, Job(), shown.record))

    def remove(self, client, name, number):
        shown = self.screens[client].get(name)
        if shown and self.attempt(client, shown, lambda lab: datasets.remove(lab, shown.record)):
            del self.accounts[name]
            if self.rng.random() < 0.7:  # a namesake, under the other client's screen
                self.add(client, name, number)

    def correct_the_table(self, client, name, number):
        self.labels[number] = "b" if self.labels[number] == "a" else "a"
        self.write_table(self.source, self.labels)

    def save_a_file_again(self, client, name, number):
        compression = next(self.serial) % 10  # other bytes for the same pixels
        Image.fromarray(picture(number)).save(self.source / self.files[number], compress_level=compression)

    def rename_a_file(self, client, name, number):
        lab = self.labs[client]
        for known in self.accounts:  # a file that is both saved again and renamed between two scans is a new file
            datasets.fresh(lab, Job(), known)
        new = f"renamed {next(self.serial)}.png"
        (self.source / self.files[number]).rename(self.source / new)
        self.files[number] = new
        self.numbers[new] = number
        self.write_table(self.source, self.labels)
        for known in self.accounts:
            datasets.rescan(lab, Job(), lab.datasets.get(known).record)

    def corrected_copy(self, corrections):
        """Copy the source, and make the corrections in its files."""
        folder = shutil.copytree(self.source, self.folder / f"clean {next(self.serial)}")
        labels = list(self.labels)
        for number, correction in corrections.items():
            file = self.files[number]
            if "label" in correction:
                labels[number] = correction["label"].lower()
            if "excluded" in correction:
                (folder / file).unlink()
            elif "mask" in correction:
                (folder / file.replace(".png", "_mask.png")).write_bytes(MASK)
        self.write_table(folder, labels)
        return folder

    def fresh_result(self, corrections):
        """Return the labels and the scores that a new workspace gets from a corrected copy of the source."""
        folder = self.corrected_copy(corrections)
        with closing(open_lab(self.folder / f"fresh {next(self.serial)}")) as lab:
            dataset = datasets.add(lab, Job(), "clean", Source(str(folder)))
            [key] = run(lab, dataset, study([], "moments", "gaussian-nb", folds=2, masks="dataset"))["key"]
            return dataset.y, lab.cells.predictions(key).scores

    def run_a_study(self, client, name, number):
        if name in self.accounts:
            lab = self.labs[client]
            dataset = datasets.fresh(lab, Job(), name)
            cell = run(lab, dataset, STUDY).iloc[0]
            y, scores = self.fresh_result(self.accounts[name].corrections)
            np.testing.assert_array_equal(dataset.y, y)
            np.testing.assert_array_equal(lab.cells.predictions(cell["key"]).scores, scores)
            self.scores[name, cell["study"]] = cell["auc"]

    def train_or_rename_a_model(self, client, name, number):
        lab = self.labs[client]
        if name in self.models:
            new = f"renamed {next(self.serial)}"
            models.rename(lab, models.load(lab, name), new)
            self.models[new] = self.models.pop(name)
        elif name in self.accounts:
            dataset = datasets.fresh(lab, Job(), name)
            self.models[name] = trained(lab, dataset, name, [], "moments", "gaussian-nb").identity

    def move_to_a_restored_backup(self, client, name, number):
        serial = next(self.serial)
        backup = self.folder / f"{serial}.zip"
        new_home = self.folder / f"home {serial}"
        self.labs[client].backup(backup)
        self.close()
        shutil.rmtree(self.labs[client].home)
        restore(backup, new_home)
        self.labs = [open_lab(new_home) for _ in range(2)]

    def assert_nothing_is_lost(self, client):
        lab = self.labs[client]
        assert set(lab.datasets.names()) == set(self.accounts)
        for name, account in self.accounts.items():
            stored = {
                self.numbers[file]: (edit.label, bool(edit.mask), edit.excluded)
                for file, edit in lab.datasets.get(name).record.edits.items()
            }
            expected = {
                number: (correction.get("label"), "mask" in correction, "excluded" in correction)
                for number, correction in account.corrections.items()
            }
            assert stored == expected
        for (name, key), auc in self.scores.items():
            assert results.table(lab, name).set_index("study").at[key, "auc"] == auc
        assert {name: models.load(lab, name).identity for name in models.names(lab)} == self.models


@pytest.mark.parametrize("seed", range(2))
def test_two_clients_lose_nothing_and_get_a_fresh_workspaces_results(tmp_path, seed):
    rng = random.Random(seed)
    steps = []
    for step, times in STEPS_IN_A_ROUND.items():
        steps += [step] * (times * ROUNDS)
    rng.shuffle(steps)
    with closing(TwoClients(tmp_path, rng)) as clients:
        for step in ["add", *steps]:
            client = rng.randrange(2)
            name = rng.choice(["one", "one", "two"])
            number = rng.randrange(CHANGING_FILES)
            getattr(clients, step)(client, name, number)
            clients.assert_nothing_is_lost(client)
    assert clients.refused > 0
    assert len(clients.scores) > 3
