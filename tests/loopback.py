"""A web server on the loopback interface that serves a mirror and plays scripted faults."""

import hashlib
import json
import threading
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit


@dataclass
class Reply:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


def cut(body):
    """Half of the body, under the whole body's length."""
    return Reply(body[: len(body) // 2], headers={"Content-Length": len(body)})


def gdc_page(hits, total):
    return Reply(json.dumps({"data": {"hits": hits, "pagination": {"total": total}}}).encode())


class Handler(SimpleHTTPRequestHandler):
    def __init__(self, request, client, server):
        super().__init__(request, client, server, directory=server.folder)

    def do_GET(self):
        address = urlsplit(self.path)
        self.server.requests.append(self.path)
        script = self.server.script[address.path.rstrip("/").rpartition("/")[2]]
        if script and (reply := script.pop(0)):
            self.answer(reply)
        elif address.path == "/api.gdc.cancer.gov/files" and self.server.gdc:
            self.answer(self.search({k: v[0] for k, v in parse_qs(address.query).items()}))
        elif self.server.cut_after and Path(self.translate_path(self.path)).is_file():
            self.answer(self.ranged(Path(self.translate_path(self.path)).read_bytes()))
        else:
            super().do_GET()

    def ranged(self, body):
        """The range asked for, if the file is still that version; cut after `cut_after` bytes."""
        headers, start = {"ETag": f'"{hashlib.md5(body).hexdigest()}"'}, 0
        if "Range" in self.headers and self.headers["If-Range"] == headers["ETag"]:
            start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
        self.server.starts.append(start)
        headers["Content-Length"] = len(body) - start
        return Reply(body[start:][: self.server.cut_after], 206 if start else 200, headers)

    def search(self, query):
        """Two hits a page, however many were asked for."""
        tests = [test["content"] for test in json.loads(query["filters"])["content"]]
        wanted = {test["field"]: test["value"][0] for test in tests}
        assert wanted["analysis.workflow_type"] == "STAR - Counts"
        hits = self.server.gdc.get(wanted["cases.project.project_id"], [])
        return gdc_page(hits[int(query["from"]) :][:2], len(hits))

    def answer(self, reply):
        self.send_response(reply.status)
        for name, value in ({"Content-Length": len(reply.body)} | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(reply.body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serve(folder, tls=None):
    """`script` maps a name to replies that come before the file; `gdc`, a project to its hits.

    With `cut_after`, ranges are served, and `starts` lists the byte at which each reply began.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.url = folder, f"http://127.0.0.1:{server.server_port}"
        server.script, server.requests, server.gdc = defaultdict(list), [], {}
        server.cut_after, server.starts = None, []
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
            server.url = server.url.replace("http", "https")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
