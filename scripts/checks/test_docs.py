"""The manual's commands run, its links lead somewhere, and it leaves no setting, route or event out."""

import itertools
import os
import re
import shlex
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import BINARY, CHECKOUT, ENVIRONMENT, ask, free_port, origin_in, read_until, running

PAGES = [CHECKOUT / "README.md", CHECKOUT / "CONTRIBUTING.md", *(CHECKOUT / "docs").glob("*.md")]

# For pages that show no output: an HTTP error must fail the script.
STRICT_CURL = 'curl() { command curl -sS --fail-with-body "$@"; echo; }\n'

# Two services react to PaymentSucceeded at once, and two to ShipmentDispatched. These are the rows of
# `ciranda history` whose position depends on which is faster.
RACING_ROW = re.compile(
    r"^\d+(?= TIME \S+ (ShipmentRequested|OrderPaid|NumberTaken|InvoiceIssued|UnitsDispatched) )"
)


def page(name):
    return (CHECKOUT / "docs" / name).read_text()


def blocks_of(name):
    """Each block's language and text. The blocks before "Start a shop" build the binary, and are left out."""
    text = page(name).split("## Start a shop")[1].replace("127.0.0.1:8080", f"127.0.0.1:{free_port()}")
    return re.findall(r"```(sh|text)\n(.*?)```", text, re.S)


def comparable(output):
    """Its lines, without what differs from run to run, or the page's wrapping of long JSON."""
    output = re.sub(r",\n ", ",", output)
    output = re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+Z", "TIME", output)
    output = re.sub(r" in [\d.]+[mµ]?s\.", " in DURATION.", output)
    # Ids are numbered, so one that the page shows twice must be the same twice. A table may cut one short.
    ids = {}
    output = re.sub(
        r"([0-9a-f]{8})-[0-9a-f]{4}-[0-9a-f-]+", lambda id: f"ID{ids.setdefault(id[1], len(ids))}", output
    )
    lines = [RACING_ROW.sub("RACING", " ".join(line.split())) for line in output.splitlines() if line]
    runs = itertools.groupby(lines, lambda line: line.startswith("RACING"))
    return [line for is_racing, run in runs for line in (sorted(run) if is_racing else run)]


class Docs(unittest.TestCase):
    def shell(self, script):
        """Runs it in an empty folder with `ciranda` on the PATH, and ends whatever it leaves running."""
        folder = self.enterContext(tempfile.TemporaryDirectory())
        path = f"{BINARY.parent}:{os.environ['PATH']}"
        env = {**ENVIRONMENT, "PATH": path, "TMPDIR": folder, "no_proxy": "127.0.0.1"}
        command = ["bash", "-euo", "pipefail", "-c", script]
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
        commands = [text for language, text in blocks_of("getting-started.md") if language == "sh"]
        said = self.shell(STRICT_CURL + "".join(commands))
        # The audit is of the restored shop, so it shows that the backup held the order.
        for words in ('"status":"paid"', "orders: 1, SKUs: 1", "No faults"):
            self.assertIn(words, said)

    def test_the_tutorials_commands_print_what_it_shows(self):
        script, shown = "exec 2>&1\n", ""
        for language, text in blocks_of("tutorial.md"):
            if language == "sh":
                # Both sides get this line, so that output counts only under its own command.
                heading = f"$ {text.splitlines()[0]}"
                script += f"echo {shlex.quote(heading)}\n{text}"
                shown += f"{heading}\n"
            else:
                shown += text
        self.assertIn("OrderCancelled", shown, "the tutorial's blocks were not found")
        self.maxDiff = None
        self.assertEqual(comparable(shown), comparable(self.shell(script)))

    def test_the_demos_suggestions_run_as_printed(self):
        with running([BINARY, "demo", "--listen=127.0.0.1:0"]) as demo:
            lines = [read_until(demo, "curl ")]
            while "reports/sales" not in lines[-1]:
                lines.append(read_until(demo, "curl "))
            self.assertIn('"status":"paid"', self.shell(STRICT_CURL + "".join(lines)))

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
