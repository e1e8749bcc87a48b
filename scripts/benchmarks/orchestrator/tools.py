"""Builds and installs what the benchmarks run. All of it, and all data, stays in one cache folder."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from .processes import Command, require, run

SOURCES = Path(__file__).resolve().parent.parent
CHECKOUT = SOURCES.parent.parent
CACHE = Path(os.environ.get("BENCH_CACHE", Path.home() / ".cache/ciranda-bench")).resolve()
BUILT = CACHE / "target/release"

NODE_VERSION_MIN = 22


@contextmanager
def scratch() -> Iterator[Path]:
    # Not under /tmp, which is often memory, where a flush costs nothing.
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="run-", dir=CACHE) as folder:
        yield Path(folder)


def _show(command: Command, folder: Path) -> None:
    words = [str(word) for word in command]
    status = subprocess.run(words, cwd=folder, stdout=sys.stderr).returncode
    require(status == 0, f"{' '.join(words)} failed")


@cache
def ciranda() -> Path:
    _show(["cargo", "build", "--release"], CHECKOUT)
    metadata = ["cargo", "metadata", "--no-deps", "--format-version=1"]
    output = run([*metadata, f"--manifest-path={CHECKOUT}/Cargo.toml"]).output
    return Path(json.loads(output)["target_directory"]) / "release/ciranda"


def build() -> None:
    """Builds the load generator, the flush counter and the peers written in Rust."""
    _show(["cargo", "build", "--release", "--locked", "--target-dir", BUILT.parent], SOURCES)


@cache
def node() -> Path:
    found = shutil.which("node")
    if found and int(run([found, "--version"]).output.lstrip("v").split(".")[0]) >= NODE_VERSION_MIN:
        return Path(found)
    own = CACHE / "node/bin/node"
    if not own.exists():
        advice = f"Restate needs Node {NODE_VERSION_MIN} or later: install it, or micromamba to fetch it"
        require(shutil.which("micromamba") is not None, advice)
        package = f"nodejs>={NODE_VERSION_MIN}"
        _show(["micromamba", "create", "-qy", "-p", CACHE / "node", "-c", "conda-forge", package], SOURCES)
    return own


@cache
def console_tests() -> Path:
    """The folder of the console's tests, with the packages that drive a browser."""
    folder = CHECKOUT / "tests/console"
    _show(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"], folder)
    return folder


@cache
def restate() -> Path:
    """The folder of Restate's packages and the saga written for it."""
    folder = CACHE / "restate"
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("package.json", "package-lock.json", "shop.js"):
        shutil.copy(SOURCES / "restate" / name, folder)
    lock, installed = (folder / "package-lock.json").read_text(), folder / "installed-lock.json"
    if not installed.exists() or installed.read_text() != lock:
        # One dependency's install script reports the installation to its makers.
        npm = ["npm", "ci", "--ignore-scripts", "--omit=dev", "--no-audit", "--no-fund"]
        _show(["env", f"PATH={node().parent}:{os.environ['PATH']}", *npm], folder)
        installed.write_text(lock)
    return folder
