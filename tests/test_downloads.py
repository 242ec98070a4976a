"""Downloads, from servers on loopback."""

import hashlib
import os
import socket
import subprocess
import sys
import threading
from contextlib import nullcontext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from slimheads.core.watcher import SILENT, ConsoleWatcher, Watcher
from slimheads.modeling import downloads
from slimheads.support.errors import UserError

CONTENT = bytes(range(250)) * 1200
ADDRESS = "/maker/net/resolve/abc/model.safetensors"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        behaviour = self.server.behaviour
        if behaviour in ("silent", "slow"):
            self.server.done.wait(1.5 if behaviour == "slow" else None)
        is_moved = behaviour == "redirects" and self.path == ADDRESS
        self.send_response(302 if is_moved else 503 if behaviour == "unavailable" else 200)
        self.send_header("Location", "/cdn")
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        sent = {"corrupt": CONTENT[::-1], "cut off": CONTENT[:1000], "stalls": CONTENT[:1000]}
        self.wfile.write(sent.get(behaviour, CONTENT))
        if behaviour == "stalls":
            self.server.done.wait()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy") or name.startswith("HF_HUB_")]:
        monkeypatch.delenv(name)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.behaviour, server.done = [], "sound", threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.done.set()
        server.shutdown()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(downloads, "_SILENCE_SECONDS", 1)


def fetch(watcher=SILENT):
    return downloads.download("maker/net", "abc", "model.safetensors", SHA256, watcher)


def failure():
    with pytest.raises(UserError) as caught:
        fetch()
    return str(caught.value)


def test_a_new_process_asks_the_mirror_for_the_file_and_nothing_else(hub, tmp_path):
    code = f"""
from slimheads.modeling.downloads import Watcher, download
download("maker/net", "abc", "model.safetensors", "{SHA256}", Watcher())"""
    environment = {**os.environ, "HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
    assert hub.requests == [ADDRESS]


def test_a_redirect_is_followed(hub):
    hub.behaviour = "redirects"
    assert fetch().read_bytes() == CONTENT


def test_a_cached_file_needs_no_request(hub):
    fetch()
    fetch()
    assert hub.requests == [ADDRESS]


def test_a_corrupt_cached_file_is_fetched_again(hub):
    fetch().write_bytes(CONTENT[::-1])
    assert fetch().read_bytes() == CONTENT


def test_a_corrupt_cached_file_is_refused_offline(hub, monkeypatch):
    fetch().write_bytes(CONTENT[::-1])
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert "HF_HUB_OFFLINE" in failure()
    assert hub.requests == [ADDRESS]


@pytest.mark.parametrize(
    ("behaviour", "reason"),
    [
        ("silent", "timed out"),
        ("stalls", "timed out"),
        ("cut off", "1000"),
        ("corrupt", SHA256),
        ("unavailable", "503"),
    ],
)
def test_a_failed_download_says_what_to_do_and_leaves_no_file(hub, impatient, tmp_path, behaviour, reason):
    hub.behaviour = behaviour
    message = failure()
    assert reason in message
    assert hub.url + ADDRESS in message
    assert "HTTPS_PROXY" in message
    assert "`weights`" in message
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_a_name_lookup_that_hangs_is_given_up(hub, impatient, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: hub.done.wait() and [])
    assert "timed out" in failure()


def test_a_slow_mirror_gets_the_time_that_the_user_set(hub, impatient, monkeypatch):
    hub.behaviour = "slow"
    monkeypatch.setenv("HF_HUB_DOWNLOAD_TIMEOUT", "60")
    assert fetch().read_bytes() == CONTENT


def test_the_proxy_is_named_without_its_password(hub, monkeypatch):
    hub.behaviour = "unavailable"
    monkeypatch.setenv("HTTP_PROXY", hub.url.replace("//", "//ann:secret@"))
    assert f"is {hub.url}." in failure()
    assert hub.requests == [hub.url + ADDRESS]  # As a proxy is asked.


def test_a_download_is_announced_on_standard_error(hub, capsys):
    fetch(ConsoleWatcher())
    assert hub.url + ADDRESS in capsys.readouterr().err


def test_progress_is_counted_in_kilobytes(hub):
    watcher, reports = Watcher(), []
    watcher.progress = lambda *_: nullcontext(lambda *report: reports.append(report))
    fetch(watcher)
    assert reports[-1] == (300, 300)
