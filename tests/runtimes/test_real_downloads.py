"""The pinned files, from the hub itself."""

import hashlib

import pytest

from slimheads.core.watcher import SILENT
from slimheads.kinds.texts.networks import minilm
from slimheads.modeling.network import networks

pytestmark = pytest.mark.runtimes
# Not every mirror has the recogniser. test_ppocr.py fetches it from a local server.
SOURCES = [*(network.pretrained for name, network in networks().items() if name != "ppocr"), *minilm.ENCODERS.values()]
FILES = {f"{source.repository}/{name}": (source, name) for source in SOURCES if source for name in source.sha256}


@pytest.mark.parametrize(("source", "name"), FILES.values(), ids=FILES)
def test_the_hub_serves_the_pinned_file(source, name):
    assert hashlib.sha256(source.download(name, SILENT).read_bytes()).hexdigest() == source.sha256[name]
