"""The manual's commands run, its links lead somewhere, and it leaves no setting, route or event out."""

import os
import re
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import BINARY, CHECKOUT, ENVIRONMENT, ask, free_port, origin_in, read_until, running

PAGES = [CHECKOUT / "README.md", *(CHECKOUT / "docs").glob("*.md")]


def page(name):
    return (CHECKOUT / "docs" / name).read_text()


class Docs(unittest.TestCase):
    def shell(self, script):
        """Runs it in an empty folder with `ciranda` on the PATH, and ends whatever it leaves running."""
        folder = self.enterContext(tempfile.TemporaryDirectory())
        env = {**ENVIRONMENT, "PATH": f"{BINARY.parent}:{os.environ['PATH']}", "no_proxy": "127.0.0.1"}
        command = [
            "bash",
            "-euo",
            "pipefail",
            "-c",
            'curl() { command curl -sS --fail-with-body "$@"; echo; }\n' + script,
        ]
        with open(Path(folder) / "output", "w+") as output:
            shell = subprocess.Popen(command, cwd=folder, env=env, stdout=output, start_new_session=True)
            try:
                status = shell.wait(300)
            finally:
                subprocess.run(
                    ["kill", f"-{signal.SIGKILL.value}", "--", f"-{shell.pid}"], capture_output=True
                )
            output.seek(0)
            said = output.read()
        self.assertEqual(status, 0, said)
        return said

    def test_getting_started_runs_as_written(self):
        blocks = re.findall(r"```sh\n(.*?)```", page("getting-started.md").split("## Start a shop")[1], re.S)
        said = self.shell("".join(blocks).replace("127.0.0.1:8080", f"127.0.0.1:{free_port()}"))
        for words in (
            '"status":"paid"',
            '"status":"delivered"',
            "payment_declined",
            "0 differences",
            "No faults",
        ):
            self.assertIn(words, said)

    def test_the_demos_suggestions_run_as_printed(self):
        with running([BINARY, "demo", "--listen=127.0.0.1:0"]) as demo:
            lines = [read_until(demo, "curl ")]
            while "reports/sales" not in lines[-1]:
                lines.append(read_until(demo, "curl "))
            self.assertIn('"status":"paid"', self.shell("".join(lines)))

    def test_links_lead_somewhere(self):
        for source in PAGES:
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", source.read_text()):
                target = source.parent / path if path else source
                self.assertTrue(target.exists(), f"{source.name}: {path}")
                if anchor:
                    titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                    anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
                    self.assertIn(anchor, anchors, source.name)

    def test_every_setting_route_and_event_is_in_the_manual(self):
        usage = subprocess.check_output([BINARY, "serve", "--help"], env=ENVIRONMENT, text=True)
        for name in re.findall(r"env:\s+CIRANDA_(\w+)", usage):
            self.assertIn("`--" + name.lower().replace("_", "-"), page("settings.md"))
        with (
            tempfile.TemporaryDirectory() as data,
            running([BINARY, "serve", f"--data={data}", "--listen=127.0.0.1:0"]) as shop,
        ):
            origin = origin_in(read_until(shop, "listening on"))
            for path in ask(f"{origin}/openapi.json")["paths"]:
                self.assertIn(f"`{path.removeprefix('/v1/')}`", page("api.md"))
            channels = ask(f"{origin}/asyncapi.json")["channels"]
            for kind in channels["orders"]["messages"] | channels["stock"]["messages"]:
                self.assertIn(f"`{kind}`", page("saga.md"))
