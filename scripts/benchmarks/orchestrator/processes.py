"""Starts programs, measures them, and always ends them."""

import http.client
import json
import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

Command = Sequence[str | float | Path]

LONGEST_COMMAND_SECONDS = 3600


class Failure(Exception):
    """A run went wrong, so its figures mean nothing."""


def require(condition: bool, complaint: str) -> None:
    if not condition:
        raise Failure(complaint)


def wait_until(what: str, condition: Callable[[], bool], seconds: float = 600) -> None:
    started = time.monotonic()
    while not condition():
        waited = time.monotonic() - started
        require(waited < seconds, f"waited {seconds:g} s for {what}")
        # Asking adds at most a fiftieth to a timed wait, and little load to a long one.
        time.sleep(max(0.002, waited / 50))


def request(port: int, path: str, body: object = None) -> tuple[int, bytes]:
    """A GET on loopback, or a POST if there is a body. The status is 0 while nothing listens."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    try:
        if body is None:
            connection.request("GET", path)
        else:
            connection.request("POST", path, json.dumps(body), {"content-type": "application/json"})
        response = connection.getresponse()
        return response.status, response.read()
    except ConnectionRefusedError:
        return 0, b""
    finally:
        connection.close()


def ask(port: int, path: str, body: object = None) -> dict[str, Any]:
    status, answer = request(port, path, body)
    require(200 <= status < 300, f"{path} answered {status}: {answer[:300]!r}")
    return dict(json.loads(answer))


@dataclass
class Process:
    child: subprocess.Popen[bytes]
    stdout: IO[bytes]
    stderr: IO[bytes]

    def output(self) -> str:
        return _text(self.stdout)

    def check(self) -> None:
        """Raises the program's last words if it has failed."""
        if code := self.child.poll():
            words = (self.output()[-600:] + _text(self.stderr)[-1500:]).strip()
            raise Failure(f"{self.child.args!r} ended with status {code}:\n{words}")

    def announced_port(self) -> int:
        def has_announced() -> bool:
            self.check()
            return "listening on http://" in self.output()

        wait_until("the server to listen", has_announced)
        return int(self.output().partition("listening on http://127.0.0.1:")[2].split()[0])

    def cpu_seconds(self) -> float:
        # What clock_getcpuclockid gives on Linux. The ticks in /proc are too coarse for an idle process.
        return time.clock_gettime(~self.child.pid << 3 | 2)

    def resident_mib(self) -> float:
        return self._mib("VmRSS:")

    def peak_mib(self) -> float:
        return self._mib("VmHWM:")

    def _mib(self, field: str) -> float:
        """Zero once the process has ended."""
        lines = Path(f"/proc/{self.child.pid}/status").read_text().splitlines()
        return sum(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024

    def watch(self, every_seconds: float, sample: Callable[[], float]) -> list[float]:
        """Takes samples until the program ends, which it must do successfully."""
        deadline = time.monotonic() + LONGEST_COMMAND_SECONDS
        samples = [sample()]
        with open(os.pidfd_open(self.child.pid)) as ended:
            while not select.select([ended], [], [], every_seconds)[0]:
                require(time.monotonic() < deadline, f"{self.child.args!r} did not end")
                samples.append(sample())
        self.child.wait()
        self.check()
        return samples


def _text(file: IO[bytes]) -> str:
    # Reads without moving the offset, which the program shares.
    return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0).decode(errors="replace")


@contextmanager
def running(command: Command, settings: Mapping[str, str] | None = None) -> Iterator[Process]:
    # Inherited settings could point a benchmark at a real shop.
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("CIRANDA_", "RESTATE_", "STACK_"))}
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        child = subprocess.Popen(
            [str(word) for word in command],
            env=inherited | dict(settings or {}),
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
        )
        try:
            yield Process(child, stdout, stderr)
        finally:
            child.send_signal(signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                child.wait(60)
            child.kill()
            child.wait()


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float
    peak_mib: float


def run(command: Command, settings: Mapping[str, str] | None = None, sample_memory: bool = False) -> Finished:
    started = time.monotonic()
    with running(command, settings) as process:
        # Sampled, because the kernel's own figure for a child includes this interpreter's memory.
        peaks = process.watch(0.005 if sample_memory else 1, process.peak_mib)
        return Finished(process.output(), time.monotonic() - started, max(peaks))


def unwind_on_sigterm() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
