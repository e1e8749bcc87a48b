"""The demo shop against its own documents, as other people's tools read them."""

import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import jsonschema
from harness import BINARY, CHECKOUT, ENVIRONMENT, ask, fetch, origin_in, read_until, running

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "negative_data_rejection",
    "unsupported_method",
]


class Contract(unittest.TestCase):
    def setUp(self):
        demo = self.enterContext(running([BINARY, "demo", "--listen=127.0.0.1:0"]))
        self.origin = origin_in(read_until(demo, "Open the console"))

    def test_schemathesis_finds_no_error_and_no_departure(self):
        command = [Path(sys.executable).with_name("schemathesis"), "--config-file"]
        command += [Path(__file__).with_name("schemathesis.toml"), "run", f"{self.origin}/openapi.json"]
        command += ["--checks", ",".join(CHECKS), "--max-examples=30", "--seed=1", "--no-color"]
        command += ["--phases=examples,coverage,fuzzing"]
        with tempfile.TemporaryDirectory() as folder:
            env = {**ENVIRONMENT, "NO_PROXY": "127.0.0.1"}
            subprocess.run(command, cwd=folder, env=env, check=True)

    def test_a_generated_client_reads_events(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "openapi.json").write_text(fetch(f"{self.origin}/openapi.json")[1])
        # Its hooks only format the code.
        (folder / "config.json").write_text('{"post_hooks": []}')
        command = [Path(sys.executable).with_name("openapi-python-client"), "generate", "--path=openapi.json"]
        command += ["--config=config.json", "--meta=none", "--output-path=shop", "--fail-on-warning"]
        subprocess.run(command, cwd=folder, check=True)
        script = (
            "from shop import Client; from shop.api.events import list_events;"
            f"page = list_events.sync(client=Client({self.origin!r}), type_='OrderCreated');"
            "print(page.items[0].data['lines'])"
        )
        env = {**ENVIRONMENT, "NO_PROXY": "127.0.0.1"}
        said = subprocess.check_output([sys.executable, "-c", script], cwd=folder, env=env, text=True)
        self.assertIn("unit_price", said)

    def test_each_example_fits_its_schema(self):
        document = ask(f"{self.origin}/openapi.json")
        schemas = document["components"]["schemas"]
        examples = [(name, each) for name, schema in schemas.items() for each in schema.get("examples", [])]
        self.assertGreater(len(examples), 15)
        for name, example in examples:
            jsonschema.validate(example, {**document, "$ref": f"#/components/schemas/{name}"})

    def test_each_event_and_example_fits_asyncapi(self):
        document = ask(f"{self.origin}/asyncapi.json")
        messages = {
            kind: (message, jsonschema.Draft7Validator({**document, "allOf": [message["payload"]]}))
            for channel in document["channels"].values()
            for kind, message in channel["messages"].items()
        }
        for message, validator in messages.values():
            for example in message.get("examples", []):
                validator.validate(example["payload"])
        after = 0
        while after is not None:
            page = ask(f"{self.origin}/v1/events?limit=1000&after={after}")
            for event in page["items"]:
                messages[event["type"]][1].validate(event["data"])
                messages["Webhook"][1].validate(event)
            after = page["next"]

    def test_promtool_accepts_the_metrics_and_the_rules(self):
        _, metrics = fetch(f"{self.origin}/metrics")
        deploy = CHECKOUT / "infra/deploy"
        subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)
        subprocess.run(["promtool", "check", "rules", deploy / "alerts.yml"], check=True)
        subprocess.run(["promtool", "test", "rules", deploy / "alerts.test.yml"], check=True)
        for name in re.findall(r"ciranda_\w+", (deploy / "alerts.yml").read_text()):
            self.assertIn(f"# TYPE {name} ", metrics)
