"""Starting `ciranda` and asking it things, for the checks in this folder."""

import json
import os
import re
import socket
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parents[2]
BINARY = CHECKOUT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/ciranda"
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("CIRANDA_")}
PATIENCE_SECONDS = 180


@contextmanager
def running(
    command: Sequence[str | Path], settings: Mapping[str, str] | None = None, folder: Path = CHECKOUT
) -> Iterator["subprocess.Popen[str]"]:
    env = {**ENVIRONMENT, **(settings or {})}
    with subprocess.Popen(command, env=env, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def proxy(folder: Path, addresses: Mapping[str, str]) -> Iterator[str]:
    """Runs the shipped proxy in front of the APIs at these addresses, and gives its origin."""
    port, site = free_port(), (CHECKOUT / "infra/deploy/proxy.conf").read_text()
    site = re.sub(r"([a-z]+-api):8080", lambda found: addresses[found[1]], site)
    site = site.replace("listen 8080", f"listen 127.0.0.1:{port}")
    site = site.replace("/var/log/nginx", str(folder))
    paths = "".join(
        f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    head = f"daemon off; master_process off; pid {folder}/pid; events {{}}"
    (folder / "nginx.conf").write_text(f"{head} http {{ {paths} {site} }}")
    with running(["nginx", "-e", "stderr", "-c", folder / "nginx.conf"]):
        yield f"http://127.0.0.1:{port}"


def read_until(process: "subprocess.Popen[str]", words: str) -> str:
    """The first line of its output that holds these words."""
    for line in process.stdout or []:
        if words in line:
            return line
    raise AssertionError(f"{process.args!r} ended without saying `{words}`")


def origin_in(line: str) -> str:
    return next(word for word in line.split() if word.startswith("http://")).rstrip(",/")


def fetch(url: str, body: object = None, key: str = "") -> tuple[int, str]:
    """The status and the text, or 0 if nothing answers."""
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Authorization": f"Bearer {key}"} if key else {})
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=70) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as answer:
        return answer.code, answer.read().decode()
    except OSError as error:
        return 0, str(error)


def ask(url: str, body: object = None, key: str = "") -> Any:  # noqa: ANN401
    status, text = fetch(url, body, key)
    assert status in (200, 202), f"{url} answered {status}: {text}"
    return json.loads(text)


def wait_until(what: str, holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        assert time.monotonic() < deadline, f"waited in vain until {what}"
        time.sleep(0.1)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
