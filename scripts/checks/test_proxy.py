"""The shipped proxy, in real nginx, while the API behind it restarts."""

import http.client
import json
import tempfile
import unittest
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from harness import BINARY, ask, fetch, free_port, proxy, read_until, running, wait_until

EVENTS = {"Accept": "text/event-stream"}


class Proxy(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.address = f"127.0.0.1:{free_port()}"
        self.shop = self.enterContext(
            proxy(self.folder, {"command-api": self.address, "query-api": self.address})
        )
        wait_until("the proxy answers", lambda: fetch(f"{self.shop}/readyz")[0])

    @contextmanager
    def api(self):
        with running([BINARY, "serve", f"--data={self.folder}/data", f"--listen={self.address}"]) as process:
            read_until(process, "listening on")
            yield process

    def send(self, method, path, headers):
        connection = http.client.HTTPConnection(self.shop.removeprefix("http://"), timeout=70)
        self.enterContext(closing(connection))
        connection.request(method, path, "{}" if method == "POST" else None, headers)
        return self.enterContext(connection.getresponse())

    def follow(self, path, headers):
        """Fails at any answer that would make a browser's EventSource give up."""
        answer = self.send("GET", path, EVENTS | headers)
        self.assertEqual((answer.status, answer.headers["Content-Type"]), (200, "text/event-stream"))
        return answer

    def receive(self, sku):
        ask(f"{self.shop}/v1/stock/{sku}/receive", {"quantity": 1})

    def test_an_api_that_is_down_is_a_503_problem(self):
        for method, path, headers in [
            ("POST", "/v1/orders", {}),
            ("POST", "/v1/events", EVENTS),
            ("GET", "/v1/events", {}),
            ("GET", "/index.html", {}),
            ("GET", "/readyz", EVENTS),
        ]:
            with self.subTest(method=method, path=path):
                answer = self.send(method, path, headers)
                self.assertEqual((answer.status, answer.headers["Retry-After"]), (503, "1"))
                self.assertEqual(answer.headers["Content-Type"], "application/problem+json")
                problem = json.load(answer)
                self.assertEqual((problem["status"], problem["code"]), (503, "api_unavailable"))

    def test_the_apis_own_problems_pass_through(self):
        with self.api():
            answer = self.send("GET", "/v1/orders?min_position=999&timeout=0", {})
            self.assertEqual((answer.status, json.load(answer)["code"]), (503, "view_behind"))

    def test_a_stream_resumes_across_a_restart_with_no_gap(self):
        def next_event(stream):
            return json.loads(next(line for line in stream if line.startswith(b"data:"))[len("data:") :])

        with self.api() as process:
            stream = self.follow("/v1/events", {})
            self.receive("first")
            last = {"Last-Event-ID": str(next_event(stream)["position"])}
            self.receive("unread")
            process.kill()
            with suppress(http.client.IncompleteRead):
                stream.read()
        for path in ("/v1/events?type=StockReceived", "/v1/orders/1/history"):
            self.assertRegex(self.follow(path, last).read(), rb"\Aretry: 1000\n:.*\n\Z")
        with self.api():
            self.receive("later")
            stream = self.follow("/v1/events", last)
            self.assertEqual(
                [next_event(stream)["stream"] for _ in range(2)], ["stock-unread", "stock-later"]
            )
