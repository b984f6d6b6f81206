"""A stand-in for an OpenAI-compatible server, on loopback."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support import TOPICS


class StandIn(ThreadingHTTPServer):
    """Labels the texts of `support.documents` rightly, unless a test replaces `reply`.

    `reply(text, request)` returns a reply's content, or a status with a body and further headers.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.texts, self.keys, self.reply = [], [], set(), self.rightly

    @staticmethod
    def rightly(text, request=None):
        label = next((name for name, words in TOPICS.items() if {*words} & {*text.split()}), None)
        return json.dumps({"label": label or "none of these"})

    @staticmethod
    def completion(finish_reason="stop", **message):
        choice = {"index": 0, "finish_reason": finish_reason, "message": message}
        return 200, {"id": "1", "object": "chat.completion", "choices": [choice]}, {}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = json.loads(request["messages"][-1]["content"])["text"]
        self.server.requests.append(request)
        self.server.texts.append(text)
        self.server.keys.add(self.headers["Authorization"])
        reply = self.server.reply(text, request)
        status, body, headers = StandIn.completion(content=reply) if type(reply) is str else reply
        body = (body if type(body) is str else json.dumps(body)).encode()
        with suppress(ConnectionError):  # the client may have timed out
            self.send_response(status)
            usual = {"Content-Type": "application/json", "Retry-After-Ms": "1"}
            for name, value in (usual | headers | {"Content-Length": len(body)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def stand_in():
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
