"""Answer over HTTP. POST /predict takes a picture's bytes or a text, and returns one line of JSON. GET /health."""

import argparse
import ipaddress
import os
import socket
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from slimheads.commands import read_strings
from slimheads.commands.console import WATCHER
from slimheads.commands.flags import add_options
from slimheads.core.options import Count, Fraction, Text, number, option
from slimheads.support.errors import UserError

_TOKEN_VARIABLE = "SLIMHEADS_TOKEN"


@dataclass(frozen=True)
class _ServeOptions(read_strings.ReaderOptions):
    min_confidence: Fraction | None = option("below this, decline (default: 0) or be uncertain (default: 0.9)")
    top_k: Count = option("how many labels to give", 1)
    port: Annotated[int, number(int, 0, 65535, "a port from 1 to 65535")] = option("0 for any free one", 8000)
    host: Text = option("the address to listen on; any but loopback needs a token", "127.0.0.1")
    token: Text | None = option(f"callers send it as 'Authorization: Bearer TOKEN' (default: {_TOKEN_VARIABLE})")


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_options(parser, _ServeOptions)
    read_strings.add_text_flags(parser)


def run(flags: argparse.Namespace) -> None:
    options = _ServeOptions.pick(vars(flags))
    import uvicorn

    from slimheads.inference.server import application

    token = options.token or os.environ.get(_TOKEN_VARIABLE)
    answer, most_bytes = _answerer(options, flags)
    with _listener(options.host, options.port, token) as listener:
        app = application(answer, most_bytes, options.host, token)
        config = uvicorn.Config(app, log_config=None, access_log=False, lifespan="off", ws="none", proxy_headers=False)
        host = f"[{options.host}]" if ":" in options.host else options.host
        WATCHER.note(f"Listening on http://{host}:{listener.getsockname()[1]}/predict. Ctrl+C stops it.")
        uvicorn.Server(config).run([listener])


def _listener(host: str, port: int, token: str | None) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)[0]
        if not (token or ipaddress.ip_address(address[0]).is_loopback):
            raise UserError(f"Other machines can reach {host}, so it needs a token. Set {_TOKEN_VARIABLE}, or `token`.")
        listener = socket.create_server(address, family=family, backlog=1024)
    except OSError as error:
        raise UserError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another `port` or `host`.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each answer waits for an acknowledgement.
    return listener


def _answerer(options: _ServeOptions, flags: argparse.Namespace) -> tuple[Callable[[bytes], dict[str, Any]], int]:
    """From a body to its JSON line; and the limit on a body's size."""
    from slimheads.inference.predictor import Predictor
    from slimheads.inference.server import MOST_PICTURE_BYTES, MOST_TEXT_BYTES

    predictor = Predictor(options.model_path, bit_depth=options.bit_depth, spins=False) if options.model_path else None
    if not predictor or predictor.answers.is_typed:
        reader = read_strings.open_reader(options, flags)
        return lambda body: read_strings.to_json("0", *read_strings.read(reader, body)), MOST_PICTURE_BYTES
    for name in ("pattern", "expect", "roi", "upright", "network", "weights"):
        if vars(flags)[name]:
            raise UserError(f"`{name}` is for reading print, and {options.model_path} is a classifier. Leave it out.")
    is_text = not predictor.spec.comes_in_files

    def answer(body: bytes) -> dict[str, Any]:
        inputs = [_text(body) if is_text else body]
        [prediction] = predictor.stream(inputs, top_k=options.top_k, min_confidence=options.min_confidence or 0)
        return predictor.answers.json_line(prediction)

    return answer, MOST_TEXT_BYTES if is_text else MOST_PICTURE_BYTES


def _text(body: bytes) -> str:
    try:
        return body.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError("the text is not UTF-8") from None
