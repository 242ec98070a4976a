"""The only code that fetches anything: one checked file from the Hugging Face Hub, into the hub's usual cache.

The hub's own client checks no hash, retries for minutes, sends telemetry, and would weigh on the light install.
"""

import os
import re
import tempfile
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path
from urllib.request import build_opener, getproxies

from slimheads.core.watcher import Watcher
from slimheads.support import files
from slimheads.support.errors import UserError
from slimheads.support.parallel import in_background

_SILENCE_SECONDS = 20
_Chunk = tuple[bytes, int]  # With the whole file's size, or 0 if the server does not tell it.


def download(repository: str, revision: str, name: str, sha256: str, watcher: Watcher) -> Path:
    """The file's path in the cache. It is fetched unless the copy there has that SHA-256."""
    path = _cache() / f"models--{repository.replace('/', '--')}" / "snapshots" / revision / name
    endpoint = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    url = f"{endpoint}/{repository}/resolve/{revision}/{name}"
    try:
        if path.is_file() and files.sha256(path) == sha256:
            return path
        if os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE"):
            raise ValueError("HF_HUB_OFFLINE is set")
        watcher.note(_without_passwords(f"Downloading {url}"))
        path.parent.mkdir(parents=True, exist_ok=True)
        # A folder of its own, since several runs may fetch the same file at once.
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, name)
            _save(url, draft, watcher)
            if files.sha256(draft) != sha256:
                raise ValueError(f"the {draft.stat().st_size} bytes that arrived do not have the SHA-256 {sha256}")
            files.move(draft, path)
    except (OSError, ValueError, HTTPException) as error:
        reason = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        proxy = getproxies().get(url.partition(":")[0]) or "not set"
        message = (
            f"Cannot download {url}: {reason}. The proxy (HTTPS_PROXY, HTTP_PROXY) is {proxy}. "
            "A firewall must allow huggingface.co and *.hf.co. "
            "Or download the repository's files elsewhere, and pass the largest as `weights`."
        )
        raise UserError(_without_passwords(message)) from error
    return path


def _cache() -> Path:
    home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    return Path(os.environ.get("HF_HUB_CACHE") or Path(home, "hub")).expanduser()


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


def _chunks(url: str, seconds: float) -> Iterator[_Chunk]:
    with build_opener().open(url, timeout=seconds) as response:
        while content := response.read1(2**20):
            yield content, int(response.headers.get("Content-Length", 0))


def _next_within(seconds: float, chunks: Iterator[_Chunk]) -> _Chunk | None:
    """A socket's timeout is not enough: it leaves out DNS, and starts anew for each of a host's many addresses."""
    try:
        return in_background(lambda: next(chunks, None)).result(seconds)
    except TimeoutError:
        raise TimeoutError(f"timed out after {seconds:g} seconds of silence") from None


def _without_passwords(text: str) -> str:
    return re.sub(r"[^\s/]+@", "", text)
