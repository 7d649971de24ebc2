"""A stand-in for the ISIC Archive on this computer, with the real one's shapes, limits and bad habits."""

import json
import re
import threading
from base64 import b64decode, b64encode
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from support import picture

from lesionlab.core.imaging.decode import encode

NEVUS = {"diagnosis_1": "Benign", "diagnosis_2": "Benign melanocytic proliferations", "diagnosis_3": "Nevus"}
MELANOMA = {
    "diagnosis_1": "Malignant",
    "diagnosis_2": "Malignant melanocytic proliferations (Melanoma)",
    "diagnosis_3": "Melanoma in situ",
}
CARCINOMA = {
    "diagnosis_1": "Malignant",
    "diagnosis_2": "Malignant adnexal epithelial proliferations - Follicular",
    "diagnosis_3": "Basal cell carcinoma",
}
ONLY_BENIGN = {"diagnosis_1": "Benign"}
LICENCE_TAG_BYTES = 300  # the archive lists a size from before it embeds these
_TERM = re.compile(r'(-?)(diagnosis_[1-5]|image_type|sex):("[^"]*"|[\w*-]+)')


class Entry(NamedTuple):
    """An image. Its metadata has no key for a missing value."""

    data: bytes
    clinical: dict
    image_type: str | None


class Answer(NamedTuple):
    """What is sent in place of the right answer."""

    status: int
    body: bytes = b""
    headers: dict = {}


class Cut(NamedTuple):
    """The right answer, but its connection ends early."""

    after_bytes: int
    states_length: bool = True


def entries(*descriptions):
    """Make an image, under the archive's kind of id, of each pair of diagnoses and image type."""
    return {
        f"ISIC_{number:07}": Entry(encode(picture(number), ".jpg"), clinical, image_type)
        for number, (clinical, image_type) in enumerate(descriptions)
    }


def usual_entries():
    """Six dermoscopic images, among a clinical one and one of no type."""
    return entries(
        (MELANOMA, "dermoscopic"),
        (MELANOMA, "clinical: close-up"),
        (CARCINOMA, "dermoscopic"),
        (NEVUS, None),
        (NEVUS | {"age_approx": 45, "sex": "male", "melanocytic": True}, "dermoscopic"),
        (ONLY_BENIGN, "dermoscopic"),
        (NEVUS | {"anatom_site_1": "Trunk", "lesion_id": "IL_0000001"}, "dermoscopic"),
        (NEVUS, "dermoscopic"),
    )


def _fits(term, entry):
    negated, name, wanted = _TERM.fullmatch(term).groups()
    value = (entry.clinical | {"image_type": entry.image_type}).get(name)
    fits = value is not None if wanted == "*" else value == wanted.strip('"')
    return fits != bool(negated)


def _matches(query, entry):
    """Read a query of the form (a OR b) AND (c). Any other raises AttributeError."""
    clauses = [clause.strip("()").split(" OR ") for clause in query.split(" AND ") if clause]
    return all(any(_fits(term, entry) for term in clause) for clause in clauses)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def send(self, answer):
        fault = self.fault
        self.send_response_only(answer.status)
        headers = {"Date": self.date_time_string()} | answer.headers
        if not isinstance(fault, Cut) or fault.states_length:
            headers["Content-Length"] = len(answer.body)
        for name, value in headers.items():
            self.send_header(name, value)
        with suppress(ConnectionError):  # the client has given up
            self.end_headers()
            self.wfile.write(answer.body[: fault.after_bytes] if isinstance(fault, Cut) else answer.body)

    def page(self, results, path, parameters):
        """Answer with a page. Only the first has a count."""
        start = int(b64decode(parameters.get("cursor", "")).removeprefix(b"p=") or 0)
        end = start + min(int(parameters.get("limit", self.server.page_size)), self.server.page_size)
        cursor = b64encode(f"p={end}".encode()).decode()
        next_page = f"{self.server.origin}{path}?{urlencode(parameters | {'cursor': cursor})}"
        page = {
            "count": None if start else len(results),
            "next": next_page if end < len(results) else None,
            "previous": None,
            "results": results[start:end],
        }
        return Answer(HTTPStatus.OK, json.dumps(page).encode())

    def listed(self, name, entry):
        file = {"url": f"{self.server.origin}/images/{name}.jpg?Expires=1", "size": len(entry.data) - LICENCE_TAG_BYTES}
        image_type = {"image_type": entry.image_type} if entry.image_type else {}
        return {
            "isic_id": name,
            "public": True,
            "attribution": "A clinic",
            "copyright_license": "CC-0",
            "files": {"full": file, "thumbnail_256": file},
            "metadata": {"acquisition": {"pixels_x": 64, "pixels_y": 48} | image_type, "clinical": entry.clinical},
        }

    def search(self, path, parameters):
        held = self.server.entries if parameters.get("collections", "7") == "7" else {}
        try:
            found = [name for name, entry in held.items() if _matches(parameters.get("query", ""), entry)]
        except AttributeError:
            return Answer(HTTPStatus.BAD_REQUEST, b'{"message": "Could not parse search query."}')
        return self.page([self.listed(name, held[name]) for name in found], path, parameters)

    def file(self, name):
        data = self.server.entries[name].data
        tag = f'"{hash(data)}"'
        if "Range" in self.headers and self.headers.get("If-Range", tag) == tag:
            self.server.hits["ranges"] += 1
            start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
            return Answer(HTTPStatus.PARTIAL_CONTENT, data[start:], {"ETag": tag})
        return Answer(HTTPStatus.OK, data, {"ETag": tag})

    def right_answer(self, url, name):
        parameters = dict(parse_qsl(url.query))
        if url.path == "/api/v2/collections/":
            return self.page([{"id": 7, "name": "Seven", "public": True, "doi": None}], url.path, parameters)
        if url.path == "/api/v2/images/search/":
            return self.search(url.path, parameters)
        if url.path.startswith("/images/"):
            return Answer(HTTPStatus.FOUND, headers={"Location": f"/storage/{name}.jpg"})
        return self.file(name)

    def do_GET(self):
        url = urlsplit(self.path)
        name = PurePosixPath(url.path).stem  # an image's id, or "search" or "collections"
        self.fault = None
        if not url.path.startswith("/images/"):
            self.server.hits[name] += 1
            self.fault = next(self.server.faults[name], None)
        self.send(self.fault if isinstance(self.fault, Answer) else self.right_answer(url, name))


class Archive(ThreadingHTTPServer):
    """`faults` holds an iterator for each id, and for "search", of what goes wrong with its next requests."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/api/v2/"
        self.entries = usual_entries()
        self.page_size = 3  # the real limit is 100
        self.faults = defaultdict(lambda: iter(()))
        self.hits = Counter()


@contextmanager
def stand_in():
    with Archive() as archive:
        threading.Thread(target=archive.serve_forever, args=(0.01,), daemon=True).start()
        yield archive
        archive.shutdown()
