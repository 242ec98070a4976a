"""The only code that uses the network: one checked file from the Hugging Face Hub.

`hf_hub_download` checks no hash, retries for minutes, and sends telemetry that only a process-wide setting turns off.
So only the hub's settings, HTTP client and cache layout are used here.
"""

import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from urllib.request import getproxies

from slimheads.core.watcher import Watcher
from slimheads.support import files
from slimheads.support.errors import UserError
from slimheads.support.parallel import in_background

_CONNECT_SECONDS, _SILENCE_SECONDS = 10, 20
_Chunk = tuple[bytes, int]  # With the whole file's size, or 0 if the server does not tell it.


def download(repository: str, revision: str, name: str, sha256: str, watcher: Watcher) -> Path:
    """The file's path in the hub's cache. It is fetched unless the copy there has that SHA-256."""
    from huggingface_hub import constants

    path = Path(constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}", "snapshots", revision, name)
    url = f"{constants.ENDPOINT}/{repository}/resolve/{revision}/{name}"
    try:
        if path.is_file() and files.sha256(path) == sha256:
            return path
        watcher.note(_without_passwords(f"Downloading {url}"))
        path.parent.mkdir(parents=True, exist_ok=True)
        # A folder of its own, since several runs may fetch the same file at once.
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, name)
            _save(url, draft, watcher)
            if files.sha256(draft) != sha256:
                raise ValueError(f"what arrived does not have the SHA-256 {sha256}")
            files.move(draft, path)
    except Exception as error:  # The HTTP library differs between versions of the hub's client, and so do its errors.
        reason = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        proxy = getproxies().get(url.partition(":")[0]) or getproxies().get("all") or "not set"
        message = (
            f"Cannot download {url}: {reason}. The proxy (HTTPS_PROXY, HTTP_PROXY) is {proxy}. "
            "A firewall must allow huggingface.co and *.hf.co. "
            "Or download the repository's files elsewhere, and pass their model.safetensors as `weights`."
        )
        raise UserError(_without_passwords(message)) from error
    return path


def _save(url: str, path: Path, watcher: Watcher) -> None:
    # A mirror may fetch the whole file before it answers. Its users set the hub's variable for that.
    seconds = float(os.environ.get("HF_HUB_DOWNLOAD_TIMEOUT") or _SILENCE_SECONDS)
    chunks = _chunks(url, max(seconds, _SILENCE_SECONDS))
    with path.open("wb") as file, watcher.progress("Downloading, in kB", 0) as advance:
        while chunk := _next_within(seconds, chunks):
            content, size = chunk
            file.write(content)
            advance(file.tell() // 1000, max(size, file.tell()) // 1000)
            seconds = _SILENCE_SECONDS


def _chunks(url: str, read_seconds: float) -> Iterator[_Chunk]:
    from huggingface_hub import get_session

    timeout = (_CONNECT_SECONDS, read_seconds, read_seconds, read_seconds)  # To connect, read, write, and get a socket.
    with get_session().stream("GET", url, timeout=timeout, follow_redirects=True) as response:
        if response.is_error:
            raise ValueError(f"{response.url.host} answered {response.status_code} {response.reason_phrase}")
        for content in response.iter_bytes():
            yield content, int(response.headers.get("Content-Length", 0))


def _next_within(seconds: float, chunks: Iterator[_Chunk]) -> _Chunk | None:
    """A socket's timeout is not enough: it leaves out DNS, and starts anew for each of a host's many addresses."""
    try:
        return in_background(lambda: next(chunks, None)).result(seconds)
    except TimeoutError:
        raise TimeoutError(f"timed out after {seconds:g} seconds of silence") from None


def _without_passwords(text: str) -> str:
    return re.sub(r"[^\s/]+@", "", text)
