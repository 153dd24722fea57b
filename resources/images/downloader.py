"""Fetching images by URL, from servers that may be slow, busy, gone or not to be trusted."""

import ipaddress
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from types import TracebackType
from typing import Literal

import httpx

from geostyle.settings import DownloadSettings

_REDIRECTS = 5
_LONGEST_WAIT = 120.0
_FAILURES_IN_A_ROW = 25  # and a host is taken to be down, so that its other links cost no time
_PASSING = {408, 425, 429, 500, 502, 503, 504}
_NAT64 = ipaddress.IPv6Network("64:ff9b::/96")


@dataclass(frozen=True)
class Failure:
    """A `dead` link is never tried again, a `passing` one the next day, and a `refused` one when
    the settings change."""

    reason: str
    kind: Literal["dead", "passing", "refused"]
    retry_after: float | None = None


def resolve(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(ip, ipaddress.IPv6Address):
        carried = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else None
        ip = ip.ipv4_mapped or ip.sixtofour or carried or ip
    return ip.is_global and not ip.is_multicast


class Downloader:
    """Safe to share between threads."""

    def __init__(
        self,
        settings: DownloadSettings,
        resolver: Callable[[str], list[str]] = resolve,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._settings, self._resolver, self._transport = settings, resolver, transport
        self._tls = httpx.create_ssl_context()
        self._clients: dict[str, httpx.Client] = {}
        self._lock = threading.Lock()
        self._failures = Counter[str]()
        self._resting_until: dict[str, float] = {}

    def __enter__(self) -> Downloader:
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        for client in self._clients.values():
            client.close()

    def fetch(self, address: str) -> bytes | Failure:
        try:
            url = httpx.URL(address)
        except httpx.InvalidURL:
            return Failure("dead link: it is not a valid URL", "dead")
        for attempt in range(self._settings.retries + 1):
            if self._failures[url.host] >= _FAILURES_IN_A_ROW:
                return Failure(f"dead link, for now: {url.host} keeps failing", "passing")
            time.sleep(max(self._resting_until.get(url.host, 0) - time.monotonic(), 0))
            result = self._attempt(url)
            if isinstance(result, bytes) or result.kind != "passing":
                self._failures[url.host] = 0
                return result
            if result.retry_after is None:
                time.sleep(0.25 * 2**attempt * (attempt < self._settings.retries))
            elif result.retry_after > _LONGEST_WAIT:
                self._failures[url.host] = _FAILURES_IN_A_ROW
                break
            else:  # the request is to the whole client, so every thread waits
                self._resting_until[url.host] = time.monotonic() + result.retry_after
        self._failures[url.host] += 1
        return result

    def _attempt(self, url: httpx.URL) -> bytes | Failure:
        deadline = time.monotonic() + self._settings.timeout_seconds
        try:
            for _ in range(_REDIRECTS + 1):
                result = self._request(url, deadline)
                if not isinstance(result, httpx.URL):
                    return result
                url = result
        except httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError:
            return Failure("dead link: it is not a valid URL", "dead")
        except httpx.TimeoutException:
            return Failure("dead link, for now: it timed out", "passing")
        except (httpx.HTTPError, OSError) as error:
            return Failure(f"dead link, for now: {error}", "passing")
        return Failure("dead link: it redirects too often", "dead")

    def _request(self, url: httpx.URL, deadline: float) -> bytes | Failure | httpx.URL:
        """Connects to the very address that was checked, so a second DNS answer cannot differ."""
        if url.scheme not in ("http", "https") or not url.host:
            raise httpx.UnsupportedProtocol(url.scheme)
        host = url.raw_host.decode()
        addresses = self._resolver(host)
        allowed = self._settings.allow_private or url.host in self._settings.private_hosts
        if not (allowed or all(map(is_public, addresses))):
            cure = "List it in `private_hosts` under [downloads] to allow it"
            return Failure(f"refused: {url.host} is a private address. {cure}", "refused")
        with self._client(host).stream(
            "GET",
            url.copy_with(host=min(addresses, key=lambda address: ":" in address)),
            headers={"Host": url.netloc.decode()},
            extensions={"sni_hostname": host},
        ) as response:
            if response.has_redirect_location:
                return url.join(response.headers["Location"])
            if (status := response.status_code) in _PASSING:
                wait = _seconds(response.headers.get("Retry-After", ""))
                return Failure(f"dead link, for now: HTTP {status}", "passing", wait)
            if not response.is_success:
                return Failure(
                    f"dead link: HTTP {status}", "dead" if status in (404, 410) else "refused"
                )
            return self._body(response, deadline)

    def _body(self, response: httpx.Response, deadline: float) -> bytes | Failure:
        limit = self._settings.max_megabytes * 2**20
        too_large = Failure(f"too large: it is over {self._settings.max_megabytes:g} MB", "refused")
        if int(response.headers.get("Content-Length", 0)) > limit:
            return too_large
        body = bytearray()
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > limit:
                return too_large
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("the whole download took too long")
        return bytes(body)

    def _client(self, host: str) -> httpx.Client:
        """One for each host name, since connections are pooled by address, not by certificate."""
        with self._lock:
            if host not in self._clients:
                self._clients[host] = httpx.Client(
                    headers={"User-Agent": "GeoStyle", "Accept-Encoding": "identity"},
                    timeout=self._settings.timeout_seconds,
                    verify=self._tls,
                    transport=self._transport,
                    trust_env=False,
                )
            return self._clients[host]


def _seconds(retry_after: str) -> float | None:
    try:
        if retry_after.strip().isdigit():
            return float(retry_after)
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    except ValueError, TypeError:
        return None
