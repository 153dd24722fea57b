"""A small image server on loopback."""

import io
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from geostyle.demo.photos import drawn_person


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests[self.path] += 1
        name, _, number = self.path[1:].partition("/")
        status, headers = {
            "gone": (404, {}),
            "broken": (500, {}),
            "moved": (302, {"Location": "/person/1"}),
            "loop": (302, {"Location": "/loop"}),
            "busy": (429 if self.server.requests[self.path] == 1 else 200, {"Retry-After": "1"}),
        }.get(name, (200, {}))
        time.sleep(name == "slow")
        drawn_person(np.random.default_rng(int(number or 0))).save(image := io.BytesIO(), "JPEG")
        with suppress(OSError):
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(image.getvalue() * (200 if name == "endless" else 1))

    def log_message(self, *_):
        pass


@contextmanager
def image_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = Counter(), f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
