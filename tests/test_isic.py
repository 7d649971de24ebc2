"""Downloads from a stand-in for the ISIC Archive that pages, stalls, fails and cuts transfers."""

import json
import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from support import free_port, import_folder, picture

from lesionlab.core.datasets import isic
from lesionlab.core.errors import UserError
from lesionlab.core.imaging.decode import encode

FILES = {f"ISIC_{i:07}": encode(picture(i), ".jpg") for i in range(6)}


class Archive(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def reply(self, status, body=b"", length=None):
        self.send_response(status)
        self.send_header("Content-Length", length or len(body))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        url, base = urlsplit(self.path), f"http://127.0.0.1:{self.server.server_port}"
        self.server.hits[self.path] += 1
        first, query = self.server.hits[self.path] == 1, parse_qs(url.query)
        if url.path == "/collections/":
            return self.reply(200, json.dumps({"results": [{"id": 7, "name": "Seven"}], "next": None}).encode())
        if query.get("query") == ["nonsense"]:
            return self.reply(400)
        if url.path == "/images/search/":
            page = int(query.get("page", [0])[0])
            results = [
                {
                    "isic_id": name,
                    "attribution": "A clinic",
                    "copyright_license": "CC-0",
                    "files": {"full": {"url": f"{base}/{name}.jpg", "size": len(FILES[name])}},
                    "metadata": {"acquisition": {}, "clinical": {"diagnosis_1": "Benign" if page else "Malignant"}},
                }
                for name in [list(FILES)[:2], [], list(FILES)[2:]][page]
            ]
            body = {"results": results, "next": f"{base}/images/search/?page={page + 1}" if page < 2 else None}
            return self.reply(503) if first and page == 2 else self.reply(200, json.dumps(body).encode())
        data = FILES[url.path[1:-4]]
        if url.path in self.server.broken:
            return self.reply(500)
        if start := self.headers["Range"]:
            self.server.hits["ranges"] += 1
            return self.reply(206, data[int(start[6:-1]) :])
        return self.reply(200, data[:500] if first else data, len(data))


@contextmanager
def stand_in():
    with ThreadingHTTPServer(("127.0.0.1", 0), Archive) as server:
        server.hits, server.broken = Counter(), set()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        server.url = f"http://127.0.0.1:{server.server_port}/"
        yield server
        server.shutdown()


@pytest.fixture
def archive(monkeypatch):
    with stand_in() as server:
        monkeypatch.setenv("LESIONLAB_ISIC_API", server.url)
        yield server


def test_a_download_retries_resumes_and_imports(archive, lab, tmp_path):
    assert isic.collections() == {7: "Seven"}
    selection = isic.select("", 7, 5)
    assert (selection.bytes, selection.licences) == (sum(map(len, list(FILES.values())[:5])), {"CC-0": 5})
    archive.broken = {"/ISIC_0000004.jpg"}
    with pytest.raises(UserError, match="error 500"):
        isic.download(selection, tmp_path, lambda done, total: None)
    archive.broken = set()
    isic.download(selection, tmp_path, lambda done, total: None)
    assert {path.stem: path.read_bytes() for path in tmp_path.glob("ISIC*")} == dict(list(FILES.items())[:5])
    assert archive.hits["/ISIC_0000000.jpg"] == 2 and archive.hits["ranges"] == 4
    found = import_folder(lab, tmp_path)
    assert found.counts == {"Benign": 3, "Malignant": 2} and found.record.credit == "A clinic; CC-0"


def test_a_bad_query_says_so(archive):
    with pytest.raises(UserError, match="Check the query"):
        isic.select("nonsense", None, 5)


def test_offline_says_so(monkeypatch):
    monkeypatch.setenv("LESIONLAB_ISIC_API", f"http://127.0.0.1:{free_port()}/")
    with pytest.raises(UserError, match="offline"):
        isic.collections()
