"""Searching and downloading, against a stand-in for the ISIC Archive."""

import threading
from itertools import repeat

import httpx
import pytest
from archive import LICENCE_TAG_BYTES, MELANOMA, NEVUS, Answer, Cut, entries, stand_in
from support import free_port

from lesionlab.core.datasets.download import isic, isic_client, isic_download
from lesionlab.core.datasets.download.receipt import read_receipt
from lesionlab.core.datasets.scan import scan
from lesionlab.core.errors import Cancelled, UserError
from lesionlab.core.runtime.jobs import Job
from lesionlab.service import datasets, downloads

DERMOSCOPIC = [f"ISIC_{number:07}" for number in (0, 2, 4, 5, 6, 7)]
FIRST = DERMOSCOPIC[0]
WEB_PAGE = Answer(200, b"<html>Please sign in</html>")


@pytest.fixture
def archive(monkeypatch):
    monkeypatch.setattr(isic_client, "_FIRST_WAIT_SECONDS", 0)
    with stand_in() as server:
        monkeypatch.setenv("LESIONLAB_ISIC_API", server.url)
        yield server


class Clock:
    """Takes the place of `time`, so that waiting costs nothing and can be measured."""

    def __init__(self):
        self.now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += max(seconds, 1e-6)


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(isic_client, "time", clock)
    return clock


def selected(query="", count=400, image_type=None):
    return [image.isic_id for image in isic.select(query, None, count, image_type).images]


def fetched(folder, query="", job=None):
    """Download into a folder, and return its images by id."""
    isic_download.download(isic.select(query, 7, 400), folder, job or Job())
    return {path.stem: path.read_bytes() for path in folder.glob("ISIC*")}


def served(archive, names=DERMOSCOPIC):
    return {name: archive.entries[name].data for name in names}


def scanned(folder, label_column=None):
    return scan(folder, downloads.source(folder, label_column))


def test_collections_are_listed_by_id(archive):
    assert isic.collections() == {7: "Seven"}


def test_a_search_takes_dermoscopic_images_and_says_what_it_left_out(archive):
    selection = isic.select("", 7, 5)
    sizes = [len(data) - LICENCE_TAG_BYTES for data in served(archive, DERMOSCOPIC[:5]).values()]
    assert [image.isic_id for image in selection.images] == DERMOSCOPIC[:5]
    assert selection.bytes == sum(sizes)
    assert selection.licences == {"CC-0": 5}
    assert "looked at: clinical: close-up (1), unspecified (1)." in selection.types_in_words


@pytest.mark.parametrize("image_type, images", [("Clinical", 1), ("dermoscopy", 6), ("unspecified", 1), ("all", 8)])
def test_an_image_type_can_be_chosen(archive, image_type, images):
    assert len(selected(image_type=image_type)) == images


@pytest.mark.parametrize("commonest", [None, "clinical: overview"])
def test_without_dermoscopic_images_the_commonest_type_is_taken(archive, commonest):
    archive.entries = entries((NEVUS, "RCM: tile"), (NEVUS, commonest), (MELANOMA, commonest))
    assert selected() == ["ISIC_0000001", "ISIC_0000002"]


@pytest.mark.parametrize("query", ["", 'diagnosis_1:"Benign" OR diagnosis_1:"Malignant"'])
def test_a_long_run_of_other_types_is_not_paged_through(archive, monkeypatch, query):
    monkeypatch.setattr(isic, "_MOST_PASSED_OVER", 3)
    archive.entries = entries(*[(NEVUS, "TBP tile: close-up")] * 30, (NEVUS, "dermoscopic"))
    assert selected(query) == ["ISIC_0000030"]
    assert archive.hits["search"] == 2


@pytest.mark.parametrize(
    "arguments, message",
    [
        (("nonsense", None, 5), "Check the query"),
        (("", 8, 5), "No public image matches"),
        (("", 0, 5), "No public image matches"),
        (("", None, 0), "at least one"),
        (("", None, 5, "x-ray"), "no image type 'x-ray'"),
        (("", None, 5, "RCM"), r"The search found: dermoscopic \(6\)"),
    ],
)
def test_a_search_that_gives_nothing_says_why(archive, arguments, message):
    with pytest.raises(UserError, match=message):
        isic.select(*arguments)


@pytest.mark.parametrize(
    "answer, message",
    [
        (WEB_PAGE, "sign-in page"),
        (Answer(200, b'{"next": null, "results": [{"isic_id": "../x", "files": {"full": {"url": ""}}}]}'), "is not"),
        (Answer(502), "error 502"),
        (Answer(429), "too many requests"),
        (Answer(429, headers={"Retry-After": "3600"}), "pause of 60 min"),
        (Cut(10), "keeps breaking"),
    ],
)
def test_a_search_that_keeps_failing_ends_with_the_reason(archive, answer, message):
    archive.faults["search"] = repeat(answer)
    with pytest.raises(UserError, match=message):
        selected()


def test_a_search_outlasts_passing_faults(archive):
    archive.faults["search"] = iter([None, Answer(503), Cut(10), Answer(429, headers={"Retry-After": "soon"})])
    assert selected() == DERMOSCOPIC


def test_offline_says_so(archive, monkeypatch):
    monkeypatch.setenv("LESIONLAB_ISIC_API", f"http://127.0.0.1:{free_port()}/")
    with pytest.raises(UserError, match="offline"):
        isic.collections()


@pytest.mark.parametrize(
    "headers",
    [
        {"Retry-After": "90"},
        {"Retry-After": "Sun, 06 Nov 1994 08:01:30 GMT", "Date": "Sun, 06 Nov 1994 08:00:00 GMT"},
    ],
)
def test_retry_after_is_honoured(archive, clock, headers):
    archive.faults["search"] = iter([Answer(429, headers=headers)])
    selected()
    assert clock.now == pytest.approx(90)


def test_a_pause_also_holds_back_the_other_transfers(archive, clock, monkeypatch):
    archive.faults["search"] = iter([Answer(429, headers={"Retry-After": "90"})])
    started = []

    def start_another(seconds):
        monkeypatch.delattr(clock, "sleep")
        client.retried(lambda: started.append(clock.now))

    clock.sleep = start_another
    with isic_client.connect(Job()) as client:
        client.retried(lambda: httpx.get(f"{archive.url}images/search/").raise_for_status())
    assert started == [pytest.approx(90)]


def test_a_pause_can_be_cancelled(archive, clock, tmp_path):
    archive.faults[FIRST] = repeat(Answer(429, headers={"Retry-After": "500"}))
    job = Job()
    clock.sleep = lambda seconds: job.cancel()
    with pytest.raises(Cancelled):
        fetched(tmp_path, job=job)


def test_a_stalled_transfer_does_not_hold_up_a_cancel(archive, tmp_path):
    job = Job()
    cancel_has_ended = threading.Event()

    def stall():
        job.cancel()
        cancel_has_ended.wait()
        yield

    archive.faults[FIRST] = stall()
    with pytest.raises(Cancelled):
        fetched(tmp_path, job=job)
    cancel_has_ended.set()
    assert archive.hits[FIRST] == 1


def test_cut_transfers_continue_where_they_stopped(archive, tmp_path):
    for name in DERMOSCOPIC:
        archive.faults[name] = iter([Cut(500), Answer(503), Cut(200)])
    assert fetched(tmp_path) == served(archive)
    assert archive.hits["ranges"] == 12


def test_a_file_that_changes_after_a_cut_is_fetched_whole(archive, tmp_path):
    def cut_and_change():
        yield Cut(900)
        archive.entries[FIRST] = archive.entries["ISIC_0000001"]

    archive.faults[FIRST] = cut_and_change()
    assert fetched(tmp_path) == served(archive)


@pytest.mark.parametrize(
    "faults", [[Cut(900, states_length=False)], [WEB_PAGE], [Cut(900), Answer(416)], [*[Answer(429)] * 10, Cut(9)]]
)
def test_an_image_arrives_after_passing_faults(archive, tmp_path, faults):
    archive.faults[FIRST] = iter(faults)
    assert fetched(tmp_path) == served(archive)


@pytest.mark.parametrize(
    "fault, reason",
    [
        (Answer(403), "error 403 (Forbidden)"),
        (Answer(404), "error 404 (Not Found)"),
        (Answer(500), "error 500"),
        (WEB_PAGE, "not an image"),
        (Cut(0), "kept breaking"),
        (Answer(302, headers={"Location": f"/storage/{FIRST}.jpg"}), "leads to no file"),
    ],
)
def test_a_failing_image_is_listed_and_blocks_no_other(archive, tmp_path, fault, reason):
    archive.faults[FIRST] = repeat(fault)
    assert fetched(tmp_path) == served(archive, DERMOSCOPIC[1:])
    [skipped] = read_receipt(tmp_path).skipped
    assert skipped.file == f"{FIRST}.jpg"
    assert reason in skipped.reason


def test_an_outage_ends_the_download_and_many_refusals_do_not(archive, tmp_path):
    archive.entries = entries(*[(NEVUS, "dermoscopic")] * 30)
    archive.faults.update({name: repeat(Answer(403)) for name in list(archive.entries)[1:]})
    assert list(fetched(tmp_path)) == [FIRST]
    archive.faults.update(dict.fromkeys(archive.entries, repeat(WEB_PAGE)))
    with pytest.raises(UserError, match="No images are arriving"):
        fetched(tmp_path)


def test_a_second_download_fetches_only_what_is_missing(archive, lab):
    def download_and_import():
        folder = downloads.download(lab, Job(), isic.select("", 7, 5))
        return datasets.add(lab, Job(), "from the archive", downloads.source(folder))

    archive.faults[FIRST] = iter([Answer(404)])
    first = download_and_import()
    assert first.counts == {"Benign": 3, "Malignant": 1}
    assert [skipped.file for skipped in first.record.skipped] == [f"{FIRST}.jpg"]
    assert any("clinical: close-up (1)" in note for note in first.notes)

    second = download_and_import()
    assert second.counts == {"Benign": 3, "Malignant": 2}
    assert second.record.skipped == []
    assert second.record.credit == "A clinic; CC-0"
    assert [archive.hits[name] for name in DERMOSCOPIC] == [2, 1, 1, 1, 1, 0]


def test_an_image_without_a_diagnosis_at_the_chosen_level_is_listed(archive, tmp_path):
    fetched(tmp_path)
    assert [skipped.file for skipped in scanned(tmp_path, "diagnosis_3").skipped] == ["ISIC_0000005.jpg"]


def test_a_level_with_one_class_gives_way_to_a_finer_one(archive, tmp_path):
    fetched(tmp_path, 'diagnosis_1:"Malignant"')
    assert scanned(tmp_path).chosen.label == "diagnosis_2"


def test_images_without_any_diagnosis_are_unlabelled(archive, tmp_path):
    archive.entries = entries(({"melanocytic": True}, None), ({"melanocytic": False}, None))
    fetched(tmp_path)
    assert scanned(tmp_path).images["label"].tolist() == ["", ""]
