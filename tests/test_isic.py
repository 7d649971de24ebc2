"""Downloads from a stand-in for the ISIC Archive that pages, stalls, fails and cuts transfers."""

import json
import threading
from collections import Counter
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePosixPath
from urllib.parse import parse_qs, urlsplit

import pytest
from support import free_port, import_folder, picture

from lesionlab.core.datasets import isic
from lesionlab.core.errors import UserError
from lesionlab.core.imaging.decode import encode

FILES = {f"ISIC_{number:07}": encode(picture(number), ".jpg") for number in range(6)}
NAMES = list(FILES)
PAGES = [NAMES[:2], [], NAMES[2:]]


class Archive(BaseHTTPRequestHandler):
    """The first request for the last page fails, and the first transfer of every file is cut."""

    def log_message(self, *args):
        pass

    def reply(self, status, body=b"", length=None):
        self.send_response(status)
        self.send_header("Content-Length", length or len(body))
        self.end_headers()
        self.wfile.write(body)

    def reply_with_page(self, results, next_page=None):
        self.reply(HTTPStatus.OK, json.dumps({"results": results, "next": next_page}).encode())

    def entry(self, name, diagnosis):
        return {
            "isic_id": name,
            "attribution": "A clinic",
            "copyright_license": "CC-0",
            "files": {"full": {"url": f"{self.server.url}{name}.jpg", "size": len(FILES[name])}},
            "metadata": {"acquisition": {}, "clinical": {"diagnosis_1": diagnosis}},
        }

    def search(self, query, is_first_request):
        page = int(query.get("page", [0])[0])
        is_last_page = page == len(PAGES) - 1
        if query.get("query") == ["nonsense"]:
            self.reply(HTTPStatus.BAD_REQUEST)
        elif is_last_page and is_first_request:
            self.reply(HTTPStatus.SERVICE_UNAVAILABLE)
        else:
            diagnosis = "Malignant" if page == 0 else "Benign"
            next_page = None if is_last_page else f"{self.server.url}images/search/?page={page + 1}"
            self.reply_with_page([self.entry(name, diagnosis) for name in PAGES[page]], next_page)

    def send_file(self, path, is_first_request):
        data = FILES[PurePosixPath(path).stem]
        if path in self.server.broken:
            self.reply(HTTPStatus.INTERNAL_SERVER_ERROR)
        elif "Range" in self.headers:
            self.server.hits["ranges"] += 1
            start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
            self.reply(HTTPStatus.PARTIAL_CONTENT, data[start:])
        elif is_first_request:
            self.reply(HTTPStatus.OK, data[:500], length=len(data))
        else:
            self.reply(HTTPStatus.OK, data)

    def do_GET(self):
        self.server.hits[self.path] += 1
        is_first_request = self.server.hits[self.path] == 1
        url = urlsplit(self.path)
        if url.path == "/collections/":
            self.reply_with_page([{"id": 7, "name": "Seven"}])
        elif url.path == "/images/search/":
            self.search(parse_qs(url.query), is_first_request)
        else:
            self.send_file(url.path, is_first_request)


@contextmanager
def stand_in():
    with ThreadingHTTPServer(("127.0.0.1", 0), Archive) as server:
        server.hits = Counter()
        server.broken = set()
        server.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def archive(monkeypatch):
    with stand_in() as server:
        monkeypatch.setenv("LESIONLAB_ISIC_API", server.url)
        yield server


def no_progress(done, total):
    pass


def test_collections_are_listed_by_id(archive):
    assert isic.collections() == {7: "Seven"}


def test_a_download_retries_resumes_and_imports(archive, lab, tmp_path):
    first_five = {name: FILES[name] for name in NAMES[:5]}
    selection = isic.select("", collection=7, count=5)
    assert selection.bytes == sum(len(data) for data in first_five.values())
    assert selection.licences == {"CC-0": 5}

    archive.broken = {"/ISIC_0000004.jpg"}
    with pytest.raises(UserError, match="error 500"):
        isic.download(selection, tmp_path, no_progress)
    archive.broken = set()
    isic.download(selection, tmp_path, no_progress)
    assert {path.stem: path.read_bytes() for path in tmp_path.glob("ISIC*")} == first_five
    assert archive.hits["/ISIC_0000000.jpg"] == 2  # cut once, resumed once, and not fetched by the second download
    assert archive.hits["ranges"] == 4

    dataset = import_folder(lab, tmp_path)
    assert dataset.counts == {"Benign": 3, "Malignant": 2}
    assert dataset.record.credit == "A clinic; CC-0"


def test_a_bad_query_says_so(archive):
    with pytest.raises(UserError, match="Check the query"):
        isic.select("nonsense", collection=None, count=5)


def test_offline_says_so(monkeypatch):
    monkeypatch.setenv("LESIONLAB_ISIC_API", f"http://127.0.0.1:{free_port()}/")
    with pytest.raises(UserError, match="offline"):
        isic.collections()
