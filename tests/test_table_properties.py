"""Random sources never give a wrong label, and damaged tables give only clear errors.

LESIONLAB_TABLE_SEEDS sets the number of seeds, for a longer search.
"""

import io
import os
import random
from typing import NamedTuple

import pandas as pd
import pytest

from lesionlab.core.datasets.dataset import Source
from lesionlab.core.datasets.own.joining import join
from lesionlab.core.datasets.scan import scan
from lesionlab.core.errors import UserError

SEEDS = range(int(os.environ.get("LESIONLAB_TABLE_SEEDS", "40")))
CLASSES = [["MEL", "NV", "BCC"], ["melanoma", "nevus"], ["benign", "malignant"], ["alpha", "beta", "gamma"]]
NAME_PATTERNS = ["{}", "{:04}", "ISIC_{:07}", "img {}", "lésion-{}_a"]
ID_PATTERNS = ["{}", "{}.jpg", "images/{}.jpg", "/data/upload/1/0a1b2c3d-{}.jpg", "https://example.org/{}.jpg?v=2"]


def workbook(table):
    file = io.BytesIO()
    table.to_excel(file, index=False)
    return file.getvalue()


WRITERS = {
    ".csv": lambda table: table.to_csv(index=False).encode(),
    "_excel.csv": lambda table: table.to_csv(index=False, sep=";").encode("cp1252"),
    "_indexed.csv": lambda table: table.to_csv().encode(),
    ".txt": lambda table: table.to_csv(index=False, sep="\t").encode("utf-16"),
    ".jsonl": lambda table: table.to_json(orient="records", lines=True).encode(),
    ".json": lambda table: table.to_json(orient="records").encode(),
    ".parquet": lambda table: table.to_parquet(),
    ".xlsx": workbook,
}


class Made(NamedTuple):
    files: dict[str, bytes]
    truth: dict[str, str]


def images_of(rng):
    """Make up images, two to a lesion. Those of the last lesions have no label."""
    count = 2 * rng.randint(10, 16)
    pattern = rng.choice(NAME_PATTERNS)
    names = [pattern.format(number) for number in rng.sample(range(1, count + 1), count)]
    classes = rng.choice(CLASSES)
    labels = [classes[number // 2 % len(classes)] for number in range(count - 6)] + [""] * 6
    lesion_pattern = rng.choice(["{}", "IL_{:04}"])
    lesions = [lesion_pattern.format(1 + number // 2) for number in range(count)]
    id_pattern = rng.choice(ID_PATTERNS)
    ids = [id_pattern.format(name) for name in names]
    return pd.DataFrame({"name": names, "image": ids, "lesion_id": lesions, "label": labels})


def with_bystander_columns(rng, table):
    columns = {
        "skin_tone_class": lambda: rng.randint(1, 4),
        "age": lambda: rng.randint(1, 40),
        "biopsied": lambda: rng.randint(0, 1),
        "Group": lambda: rng.choice(["control", "treated"]),
        "score": rng.random,
    }
    chosen = rng.sample(sorted(columns), rng.randint(0, 3))
    return table.assign(**{name: [columns[name]() for _ in table.index] for name in chosen})


def truth_tables(rng, images):
    key = rng.choice(["image", "lesion_id"])
    truth = images[images["label"] != ""].drop_duplicates(key)[[key, "label"]]
    if rng.random() < 0.4:
        truth = truth[[key]].join(pd.get_dummies(truth["label"], dtype=int))
    else:
        truth = truth.rename(columns={"label": rng.choice(["label", "dx", "Diagnosis", "class"])})
    tables = [with_bystander_columns(rng, truth)]
    if key == "lesion_id" or rng.random() < 0.5:
        tables.append(with_bystander_columns(rng, images[["image", "lesion_id"]]))
    return tables


def bystander_tables(rng, images):
    classes = sorted(set(images["label"]) - {""})
    ids = images["image"].tolist()
    guesses = [rng.choice(classes) for _ in ids]
    tables = [
        {"image": ids[-6:], "label": rng.choice([0, 0.5, "benign", "nevus"])},
        {"image": ids, "predicted_label": guesses},
        {"image": ids} | {name: [rng.random() for _ in ids] for name in classes},
        {"image_1": ids[:3], "image_2": ids[3:6]},
        {"epoch": range(1, 30), "loss": [rng.random() for _ in range(29)]},
        {"id": range(len(classes)), "label": classes},
        {"label": classes, "count": rng.sample(range(1, 20), len(classes))},
        {"image": [f"other_{number}.jpg" for number in range(len(ids))], "label": guesses},
    ]
    return [pd.DataFrame(table) for table in rng.sample(tables, rng.randint(0, 4))]


def make(rng):
    images = images_of(rng)
    files = {f"images/{name}.jpg": b"" for name in images["name"]}
    truth = {name: label for name, label in zip(files, images["label"]) if label}
    for table in truth_tables(rng, images) + bystander_tables(rng, images):
        shuffled = table.sample(frac=1, random_state=rng.randrange(2**32)).reset_index(drop=True)
        if rng.random() < 0.3 and "id" not in table:
            shuffled = shuffled.assign(id=range(1, len(table) + 1))
        shuffled = shuffled[rng.sample(list(shuffled), shuffled.shape[1])]
        ending = rng.choice(sorted(WRITERS))
        files[f"t{rng.randrange(10**6)}{ending}"] = WRITERS[ending](shuffled)
    return Made(files, truth)


def write(root, files):
    (root / "images").mkdir()
    for name, content in files.items():
        (root / name).write_bytes(content)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_source_gives_the_true_labels(tmp_path, seed):
    made = make(random.Random(seed))
    write(tmp_path, made.files)
    found = scan(tmp_path, Source(str(tmp_path)))
    assert found.problem == ""
    assert dict(zip(found.images["name"], found.images["label"])) == made.truth


def damaged(rng, content):
    scraps = [
        b'"',
        b",",
        b"\n",
        b"\r",
        b"\0",
        b"[",
        b"{",
        b"}",
        b"\xff",
        b"\\ud800",
        b"%",
        b"?d=",
        b"9" * 5000,
        "²".encode(),
    ]
    for _ in range(rng.randint(1, 6)):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice([0, 0, 1, 20, 300])
        content = content[:start] + rng.choice([*scraps, b"", content[start:end] * 2]) + content[end:]
    return content


def outcome(read):
    try:
        read()
    except UserError as error:
        return str(error)
    return "read"


@pytest.mark.parametrize("seed", SEEDS)
def test_a_damaged_table_is_read_or_refused_in_words(tmp_path, seed):
    rng = random.Random(seed)
    made = make(rng)
    tables = {name: damaged(rng, content) for name, content in made.files.items() if content}
    write(tmp_path, made.files | tables)
    names = list(made.truth)
    images = pd.DataFrame({"name": names, "path": names, "digest": names})
    assert outcome(lambda: scan(tmp_path, Source(str(tmp_path))))
    assert outcome(lambda: join(tmp_path / next(iter(tables)), images, images))
