"""Just enough of Stripe's protocol to take payments, or to leave them undecided."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

PAGE = 100


class Gateway(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.status = "succeeded"
        self.intents: list[dict[str, object]] = []
        self.adding = threading.Lock()

    def flags(self) -> list[str]:
        url = f"http://127.0.0.1:{self.server_port}"
        return ["--gateway=stripe", f"--stripe-url={url}", "--stripe-key=sk_bench", "--stripe-rate=100000"]


class _Handler(BaseHTTPRequestHandler):
    server: Gateway
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_POST(self) -> None:
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        intent: dict[str, object] = {
            "status": self.server.status,
            "created": int(time.time()),
            "metadata": {name: form[f"metadata[{name}]"] for name in ("ciranda_key", "order_id")},
        }
        with self.server.adding:
            intent["id"] = f"pi_{len(self.server.intents)}"
            self.server.intents.append(intent)
        self._answer(intent)

    def do_GET(self) -> None:
        url, intents = urlsplit(self.path), self.server.intents
        if "/pi_" in url.path:
            self._answer(intents[_number(url.path)])
            return
        end = _number(dict(parse_qsl(url.query)).get("starting_after", f"pi_{len(intents)}"))
        self._answer({"data": intents[max(0, end - PAGE) : end][::-1], "has_more": end > PAGE})

    def _answer(self, value: object) -> None:
        body = json.dumps(value).encode()
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))


def _number(ending_in_an_id: str) -> int:
    return int(ending_in_an_id.rpartition("pi_")[2])


@contextmanager
def started() -> Iterator[Gateway]:
    with Gateway() as gateway:
        threading.Thread(target=gateway.serve_forever, daemon=True).start()
        try:
            yield gateway
        finally:
            gateway.shutdown()
