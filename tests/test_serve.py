"""The server, as a process of its own on loopback."""

import json
import os
import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import pytest
from harness import FOLDER
from helpers import refused, run, script

PART, FRAME = FOLDER / "inputs/part1.png", FOLDER / "inputs/two_rows.png"


@contextmanager
def serving(*flags):
    with script("serve", "--port", 0, *flags) as process:
        try:
            process.port = int(re.search(r":(\d+)/predict", process.stderr.readline())[1])
            yield process
        finally:
            process.terminate()
        assert "Traceback" not in process.stderr.read()


@pytest.fixture(scope="module")
def server():
    with serving("--model_path", FOLDER / "models/parts") as process:
        yield process


def ask(server, body=None, path="/predict", **headers):
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection:
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        return response.status, json.load(response)


def test_a_picture_gets_the_line_that_predict_prints(server):
    printed = json.loads(run("predict", "--model_path", FOLDER / "models/parts", PART, "--format", "jsonl").out)
    assert ask(server, PART.read_bytes()) == (200, printed | {"input": "0"})


def test_without_a_model_it_reads_as_read_strings_does():
    flags = "--pattern", r"K\d\dA7", "--pattern", r"\d+/\d+"
    printed = json.loads(run("read_strings", FRAME, "--format", "jsonl", *flags).out)
    with serving(*flags) as reader:
        status, line = ask(reader, FRAME.read_bytes())
    assert (status, line.keys()) == (200, printed.keys())
    assert (line["text"], line["status"]) == ("K45A7\n12/28", "ok")


def test_a_text_is_the_body_and_a_token_guards_every_path():
    with serving("--model_path", FOLDER / "models/tags", "--token", "s3cret") as texts:
        right = {"Authorization": "Bearer s3cret"}
        assert ask(texts, "\ufeff足球 比赛".encode(), **right)[1]["tags"] == ["足球"]
        assert ask(texts, "足球".encode("gbk"), **right) == (400, {"error": "the text is not UTF-8"})
        assert ask(texts, b"a", Authorization="Bearer wröng")[0] == 401
        assert ask(texts, path="/health")[0] == 401


def test_many_callers_each_get_their_own_answer(server):
    bodies = [(FOLDER / f"inputs/part{number % 2}.png").read_bytes() for number in range(80)]
    with ThreadPoolExecutor(8) as callers:
        verdicts = [line["verdict"] for _, line in callers.map(lambda body: ask(server, body), bodies)]
    assert verdicts == ["pass", "reject"] * 40


@pytest.mark.parametrize("body", [b"", os.fsencode(PART), PART.as_uri().encode(), PART.read_bytes()[:500]])
def test_a_body_that_is_no_picture_is_rejected_and_never_opened(server, body):
    status, line = ask(server, body)
    assert (status, line["verdict"], line["reason"]) == (400, "reject", "unreadable")
    assert ask(server, path="/health") == (200, {"status": "ok"})


def test_a_large_body_is_refused_before_it_arrives(server):
    status, line = ask(server, b"", Content_Length="64000001")
    assert (status, "64,000,000" in line["error"]) == (413, True)


def test_a_form_and_a_foreign_host_name_are_refused(server):
    assert ask(server, b"a", Content_Type="multipart/form-data; boundary=x")[0] == 415
    assert ask(server, PART.read_bytes(), Host="example.invalid")[0] == 403


@pytest.mark.parametrize("sent", [b"\x00\xff nonsense\r\n\r\n", b"POST /predict HTTP/1.1\r\nHost: localhost\r\n"])
def test_it_survives_a_caller_that_breaks_off(server, sent):
    with socket.create_connection(("127.0.0.1", server.port)) as caller:
        caller.sendall(sent + b"Content-Length: 100\r\n\r\nshort")
    assert ask(server, PART.read_bytes())[0] == 200


@pytest.mark.skipif(os.name == "nt", reason="Ctrl+C cannot be sent to one process there.")
def test_ctrl_c_lets_a_running_request_finish():
    body = PART.read_bytes()
    with (
        serving("--model_path", FOLDER / "models/parts") as own,
        socket.create_connection(("127.0.0.1", own.port)) as caller,
    ):
        caller.sendall(b"POST /predict HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n")
        caller.sendall(b"Content-Length: %d\r\n\r\n" % len(body))
        assert b"100" in caller.recv(100)
        own.send_signal(signal.SIGINT)
        caller.sendall(body)
        assert b'"verdict":"reject"' in caller.makefile("rb").read()
        assert own.wait(60) == 130


def test_another_address_needs_a_token(monkeypatch):
    monkeypatch.delenv("SLIMHEADS_TOKEN", raising=False)
    assert "needs a token" in refused("serve", "--host", "0.0.0.0")


def test_a_port_in_use_and_a_readers_flag_for_a_classifier_are_refused(server):
    assert "Choose another --port" in refused("serve", "--port", server.port)
    assert "--pattern is for reading" in refused("serve", "--model_path", FOLDER / "models/parts", "--pattern", "A")
