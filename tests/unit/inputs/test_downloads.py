"""Against a server of our own on loopback. The address guard is tested with no connection."""

import time

import httpx
import pytest

from geostyle.settings import DownloadSettings
from resources.images.downloader import Downloader
from tests.helpers.servers import image_server


@pytest.fixture(scope="module")
def server():
    with image_server() as server:
        yield server


def fetch(server, path, **settings):
    with Downloader(DownloadSettings(private_hosts=("127.0.0.1",), **settings)) as downloader:
        return downloader.fetch(f"{server.url}/{path}")


def test_a_redirect_is_followed(server):
    assert fetch(server, "moved") == fetch(server, "person/1")
    assert fetch(server, "person/1").startswith(b"\xff\xd8")


def test_retry_after_is_honoured(server):
    start = time.monotonic()
    assert isinstance(fetch(server, "busy"), bytes)
    assert time.monotonic() - start >= 1
    assert server.requests["/busy"] == 2


@pytest.mark.parametrize(
    ("path", "kind", "reason"),
    [
        ("gone", "dead", "HTTP 404"),
        ("loop", "dead", "redirects too often"),
        ("endless", "refused", "too large"),
        ("slow", "passing", "timed out"),
        ("broken", "passing", "HTTP 500"),
    ],
)
def test_a_bad_link_says_why(server, path, kind, reason):
    failure = fetch(server, path, retries=1, timeout_seconds=0.3, max_megabytes=0.1)
    assert failure.kind == kind
    assert reason in failure.reason


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1", "10.1.2.3", "169.254.0.9", "::1", "fe80::1", "::ffff:10.0.0.1", "0.0.0.0"],
)
@pytest.mark.parametrize("url", ["http://inner.test/a.jpg", "http://outer.test/hop"])
def test_a_private_address_is_refused_even_after_a_redirect(address, url):
    asked = []

    def respond(request):
        asked.append((request.url.host, request.headers["Host"]))
        return httpx.Response(302, headers={"Location": "http://inner.test/a.jpg"})

    answers = {"outer.test": ["93.184.216.34"], "inner.test": ["93.184.216.34", address]}
    with Downloader(
        DownloadSettings(), answers.__getitem__, httpx.MockTransport(respond)
    ) as downloader:
        assert "private address" in downloader.fetch(url).reason
    assert asked == [("93.184.216.34", "outer.test")] * url.endswith("hop")
