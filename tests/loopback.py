"""Servers on loopback."""

import http.server
import json
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(handler):
    """Yields the server's host and port."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def scripted(reply):
    """`reply(request)` gives a text, a choice's fields, or an HTTP status."""
    requests = []

    class Server(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            requests.append(request | {"key": self.headers["authorization"]})
            answer = reply(request)
            choice = {"message": {"content": answer}} if isinstance(answer, str) else answer
            body = (
                {"error": f"bad key {self.headers['authorization']}"}
                if isinstance(answer, int)
                else {"choices": [choice]}
            )
            with suppress(OSError):
                self.send_response(answer if isinstance(answer, int) else 200)
                self.send_header("content-type", "application/json")
                self.send_header("retry-after-ms", "1")
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

    with serving(Server) as address:
        yield f"http://{address}/v1", requests


@contextmanager
def running(library, *more, under=(), env=None):
    """The app, started as a user starts it. Yields its URL."""
    port, app = free_port(), Path(__file__).parents[1] / "app.py"
    command = [*under, sys.executable, app, "--library", library, "--port", str(port), "--no-explain", *more]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as server:
        try:
            said = "".join(takewhile(lambda line: "is open at" not in line, server.stderr))
            assert "Traceback" not in said and server.poll() is None, said
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()
            print(server.stderr.read())
    assert server.returncode == 0
