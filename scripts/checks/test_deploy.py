"""Runs each Compose service's command with its environment, behind the real proxy, on loopback.

It needs no container engine, so it cannot show that the images build or start.
"""

import json
import re
import secrets
import shlex
import subprocess
import tempfile
import threading
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import (
    BINARY,
    CHECKOUT,
    ENVIRONMENT,
    ask,
    fetch,
    free_port,
    proxy,
    read_until,
    running,
    wait_until,
)

DEPLOY = CHECKOUT / "infra/deploy"
KEYS = {f"{name}_KEY": secrets.token_hex(24) for name in ("ADMIN", "STOREFRONT", "WAREHOUSE", "READ")}
SUPPORT_KEY = secrets.token_hex(24)


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.types.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["type"])
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


class Deploy(unittest.TestCase):
    def output(self, *command, **settings):
        return subprocess.check_output(command, env={**ENVIRONMENT, **settings}, text=True)

    def start_stores(self, folder):
        stack = [CHECKOUT / "scripts/stack"]
        self.addCleanup(self.output, *stack, "down", STACK_DIR=str(folder / "stack"))
        self.output(*stack, "up", STACK_DIR=str(folder / "stack"))
        words = shlex.split(self.output(*stack, "env", STACK_DIR=str(folder / "stack")))
        exported = dict(word.split("=", 1) for word in words if "=" in word)
        return {name: exported[name] for name in ("CIRANDA_LOG", "CIRANDA_VIEWS", "CIRANDA_KAFKA")}

    def test_an_order_crosses_every_service(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        receiver = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), Receiver))
        receiver.types = []
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        self.addCleanup(receiver.shutdown)
        compose = self.output(
            *("docker-compose", "--file", DEPLOY / "compose.yaml", "--profile=*", "config", "--format=json"),
            POSTGRES_PASSWORD="unused",
            # The order has no contact, so no mail is sent.
            SMTP_URL=f"smtp://127.0.0.1:{free_port()}",
            MAIL_FROM="orders@shop.example",
            WEBHOOK_URL=f"http://127.0.0.1:{receiver.server_port}/",
            WEBHOOK_SECRET="whsec_" + secrets.token_hex(32),
            STAFF_KEYS=f"desk:support:{SUPPORT_KEY}",
            **KEYS,
        )
        local = {**self.start_stores(folder), "CIRANDA_LISTEN": "127.0.0.1:0"}
        addresses = {}
        for name, service in json.loads(compose)["services"].items():
            if service["image"] == "ciranda":
                self.assertLess(set(local) - {"CIRANDA_LISTEN"}, set(service["environment"]))
                command, settings = [BINARY, *service["command"]], service["environment"] | local
                process = self.enterContext(running(command, settings, folder))
                addresses[name] = read_until(process, "listening on").split("//")[1].strip()
        roles = re.search(r"possible values: (command-api[^]]*)", self.output(BINARY, "serve", "--help"))
        self.assertEqual(set(addresses), set(re.findall(r"[a-z-]+", roles[1])))

        shop = self.enterContext(proxy(folder, addresses))
        wait_until("the proxy answers", lambda: fetch(f"{shop}/readyz")[0] == 200)
        self.assertEqual(fetch(f"{shop}/v1/status")[0], 401)
        self.assertIn("<html", fetch(f"{shop}/")[1])
        ask(f"{shop}/v1/stock/A%2FB/receive", {"quantity": 1}, KEYS["WAREHOUSE_KEY"])
        line, card = (
            {"sku": "A/B", "quantity": 1, "unit_price": 250},
            {"method": "card", "token": "pm_card_visa"},
        )
        ask(
            f"{shop}/v1/orders",
            {"id": "1", "currency": "GBP", "lines": [line], "payment": card},
            KEYS["STOREFRONT_KEY"],
        )
        wait_until("the shop is idle", lambda: ask(f"{shop}/v1/status", key=KEYS["READ_KEY"])["idle"])
        order = ask(f"{shop}/v1/orders/1", key=KEYS["ADMIN_KEY"])
        self.assertEqual((order["status"], order["invoice"]["number"]), ("paid", 1))
        self.assertIn("OrderPaid", receiver.types)

        self.assertEqual(ask(f"{shop}/v1/orders?email=buyer@example.com", key=SUPPORT_KEY)["items"], [])
        log = folder / "access.log"
        wait_until("the search is logged", lambda: "GET /v1/orders 200" in log.read_text())
        self.assertNotIn("example.com", log.read_text())
