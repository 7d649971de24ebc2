"""The dashboard's response times, from the click to the drawn result, in Chromium on the same machine.

Usage: python benchmarks/dashboard.py pages DATASET...   time every page on datasets in $LESIONLAB_HOME
       python benchmarks/dashboard.py clicks KAGGLE      a cached study, a new color space, an upload
       python benchmarks/dashboard.py cells              Results with 2,000 stored cells
       python benchmarks/dashboard.py crowd DATASET      ten sessions for five minutes; start a long study on it first
"""

import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from itertools import product
from pathlib import Path
from urllib.parse import urlencode

import common  # noqa: F401 - it makes the tests' helpers importable
import cv2
import numpy as np
from browsing import choose, errors, new_page, press, settle
from msgspec.structs import replace
from playwright.sync_api import Browser, Page, sync_playwright
from support import run, server, study, trained

from lesionlab.core.imaging.decode import decode, encode, read
from lesionlab.core.learning import intervals, metrics
from lesionlab.core.study import studyfile
from lesionlab.core.study.cache import Cell
from lesionlab.core.study.cellkey import keyed
from lesionlab.core.study.plan import make_plan
from lesionlab.service import datasets, models
from lesionlab.service.lab import Lab
from lesionlab.store.studies import Request
from lesionlab.store.workspace import default_home

# Resolves with the milliseconds from the next pointer press until the script that it starts has ended and is drawn.
WATCH = """() => { window.took = new Promise(done => {
    let start, ran = false;
    const app = document.querySelector('[data-test-script-state]');
    addEventListener('pointerdown', () => start = performance.now(), {once: true, capture: true});
    const watcher = new MutationObserver(() => {
        if (app.dataset.testScriptState !== 'notRunning') ran = start !== undefined;
        else if (ran) { watcher.disconnect(); requestAnimationFrame(() => done(performance.now() - start)); }
    });
    watcher.observe(app, {attributeFilter: ['data-test-script-state']});
    setTimeout(() => done(30000), 30000);
}) }"""
RESULTS_TABS = ("Charts", "Cell", "What if", "Compare", "Export", "Studies", "Leaderboard")
INTERACTIONS = (
    "tab: Charts", "radio: Score against time", "radio: Pivot", "box: Rows: Size", "box: Rows: Classifier",
    "tab: Cell", "box: Cell: HSV · MBC", "radio: By class", "radio: By metadata", "radio: Curves", "radio: Recipe",
    "tab: What if", "box: From: Gray · LDN", "tab: Compare", "box: Against: Lab · LBP", "radio: Two settings",
    "box: Setting: Balance", "box: Setting: Color space", "tab: Leakage audit", "tab: Export", "tab: Studies",
    "tab: Leaderboard", "box: Metric: AUC", "box: Metric: F1", "box: Sort by: Descriptor", "box: Sort by: Score",
    "box: Study: 190 smote", "box: Study: All studies",
)  # fmt: skip


def click(page: Page, name: str, role: str = "tab") -> float:
    page.evaluate(WATCH)
    page.get_by_role(role, name=name).first.click()
    seconds = page.evaluate("window.took") / 1000
    settle(page)
    assert all("failed:" in error for error in errors(page)), errors(page)  # a refused cell shows its reason
    return round(seconds, 2)


def until_text(page: Page, action: Callable[[], object], *texts: str) -> list[float]:
    start, times = time.perf_counter(), []
    action()
    for text in texts:
        page.wait_for_function("text => document.body.textContent.includes(text)", arg=text, timeout=20_000)
        times.append(round(time.perf_counter() - start, 2))
    return times


def opened(browser: Browser, url: str, **params: str) -> Page:
    page = new_page(browser)
    page.set_default_timeout(40_000)
    page.goto(f"{url}?{urlencode(params)}")
    settle(page)
    return page


def pages(browser: Browser, *names: str) -> None:
    page, start = new_page(browser), time.perf_counter()
    with server(default_home()) as url:
        until_text(page, lambda: page.goto(url), "Run the demo")
        print(f"First page {time.perf_counter() - start:.1f} s after starting the server")
        page.wait_for_timeout(6000)
        for name in names:
            page = opened(browser, url, dataset=name)
            for visit in ("first", "again"):
                times = {"Datasets": click(page, "Datasets", "link")} | {
                    tab: click(page, tab) for tab in ("Audit", "Gallery")
                }
                times["page turn"] = max(click(page, "Next", "button") for _ in range(3))
                click(page, "Overview")
                times |= {link: click(page, link, "link") for link in ("Experiment", "Results")}
                times |= {tab: click(page, tab) for tab in RESULTS_TABS}
                print(
                    name,
                    visit,
                    times | {link: click(page, link, "link") for link in ("Features", "Predict")},
                    flush=True,
                )
            page.close()


def clicks(browser: Browser, name: str) -> None:
    with closing(Lab()) as lab:
        dataset = lab.datasets.get(name)
        run(lab, dataset, studyfile.load("paper-a-kaggle"))
        model = trained(lab, dataset, secrets.token_hex(4), "hsv", "lbp", size=224)
        lab.features.drop()
    with server(default_home()) as url:
        page = opened(browser, f"{url}/experiment", dataset=name)
        page.wait_for_timeout(15_000)
        for _ in range(3):
            choose(page, "Preset", "paper-a-kaggle")
            print(
                "Cached study", until_text(page, page.get_by_role("button", name="Run 44").click, "As the best of 44")
            )
            settle(page)
            press(page, "Experiment", "link")
        choose(page, "Preset", "color-spaces")
        for unwanted in ("Gray", "RGB", "Lab", "YCbCr", "LBP", "LDiP"):
            press(page, unwanted)
        page.get_by_text("Evaluation").click()
        page.get_by_label("Seed", exact=True).fill(str(secrets.randbelow(10**6)))
        for old, new in (("HSV", "Lab"), ("Lab", "YCbCr"), ("YCbCr", "HSV")):
            press(page, old)
            press(page, new)
            print(
                f"New color space {new}",
                until_text(page, page.get_by_role("button", name="Run 1 cell").click, "Make a model"),
            )
            settle(page)
            press(page, "Experiment", "link")
        page.close()
        for number, size in enumerate([(600, 450)] * 3 + [(6000, 4000)] * 2):
            page, rgb = opened(browser, f"{url}/predict"), decode(read(dataset.images["path"][number]))
            upload = {"name": "x.jpg", "mimeType": "image/jpeg", "buffer": encode(cv2.resize(rgb, size), ".jpg")}
            field = page.locator("input[type=file]")
            print("Upload", size, until_text(page, lambda f=field, u=upload: f.set_input_files(u), "%", "codes of V"))
            page.close()
    with closing(Lab()) as lab:
        models.delete(lab, model)


def pick(page: Page, label: str, option: str) -> float:
    page.get_by_role("combobox", name=label).last.click()
    page.keyboard.press("Control+a")
    page.keyboard.type(option)
    return click(page, option, "option")


def every_interaction(page: Page) -> dict[str, float]:
    times = {}
    for step in INTERACTIONS:
        kind, name, *option = step.split(": ")
        times[step] = pick(page, name, *option) if option else click(page, name, kind)
    page.get_by_role("button", name="Filters").click()
    return times | {"filter": pick(page, "Classifier", "xgboost")}


def cells(browser: Browser) -> None:
    """Store 2,000 cells on one set of folds, with random scores in place of fits."""
    with tempfile.TemporaryDirectory() as home:
        with closing(Lab(Path(home))) as lab:
            dataset, rng = datasets.get(lab, "demo"), np.random.default_rng(0)
            grid = study(
                ["gray", "rgb", "hsv", "lab", "ycbcr"],
                ["lbp", "ldn", "phog", "ldip", "mbc"],
                ["svm-rbf", "xgboost", "logistic", "knn"],
            )
            plan = make_plan(dataset, grid.splitting, 0)
            rows, sizes = (
                np.concatenate([split.tested for split in plan.splits]),
                [len(split.tested) for split in plan.splits],
            )
            for size, balance in product(range(100, 200, 10), ("weights", "smote")):
                each = replace(
                    studyfile.changed(grid, size=size, balance=balance).resolved(0), name=f"{size} {balance}"
                )
                recipes = keyed(each.recipes(), plan)
                lab.studies.begin(
                    each.name,
                    Request("demo", dataset.version, dataset.positive, each),
                    "benchmark",
                    [(key, dataset.version, False) for key in recipes],
                )
                for key, recipe in recipes.items():
                    scores = rng.random() * np.eye(2)[dataset.y[rows]] + rng.normal(size=(len(rows), 2))
                    p = metrics.Predictions(rows, 0 * rows, np.repeat(range(5), sizes), scores)
                    lab.cells.save(
                        Cell(
                            key,
                            recipe,
                            plan.outline,
                            "",
                            1 + rng.random(),
                            p,
                            metrics.bootstrap(p, dataset.y, plan.groups, 0),
                            metrics.by_fold(p, dataset.y, 0),
                            steps=intervals.steps(p, dataset.y, plan.groups, 0),
                        )
                    )
                lab.studies.end(each.name, "done")
        with server(home) as url:
            for visit in ("first", "again"):
                page = opened(browser, f"{url}/results")
                page.wait_for_timeout(15_000)  # the server warms its workers
                times = every_interaction(page)
                page.close()
                print(visit, times, f"{len(times)} interactions, the slowest {max(times.values())} s", flush=True)


def crowd(browser: Browser, name: str) -> None:
    """One session watches the running study, and nine take turns to click through Results and Datasets."""
    with server(default_home()) as url:
        (watcher := new_page(browser)).goto(f"{url}/results?dataset={name}")
        sessions = [
            opened(browser, f"{url}/{'results' if i % 2 else 'datasets'}", dataset="demo" if i % 2 else name)
            for i in range(9)
        ]
        times, end, turn = [], time.monotonic() + 300, 0
        while time.monotonic() < end:
            for i, page in enumerate(sessions):
                tabs = RESULTS_TABS if i % 2 else ("Gallery", "Audit", "Overview")
                times.append(click(page, tabs[turn % len(tabs)]))
            turn += 1
        quick, running = np.mean(np.array(times) < 1), watcher.get_by_test_id("stProgress").count() > 0
        print(
            f"{len(times)} clicks, median {np.median(times):.2f} s, {quick:.1%} under 1 s; still running: {running}",
            errors(watcher),
        )


with (
    sync_playwright() as playwright,
    closing(playwright.chromium.launch(executable_path=shutil.which("chromium"))) as chromium,
):
    {"pages": pages, "clicks": clicks, "cells": cells, "crowd": crowd}[sys.argv[1]](chromium, *sys.argv[2:])
