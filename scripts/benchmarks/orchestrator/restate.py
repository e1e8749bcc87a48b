"""One trial of Restate.

Restate tries to reach the internet when it starts, whatever its settings. So a trial runs this module
again in a network namespace that has only loopback, and the server, its SDK and the load all run there.
"""

import json
import re
import socket
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from . import tools
from .load import SKUS, Load, Summary, Trial
from .processes import ask, request, require, run, running, unwind_on_sigterm, wait_until

# Restate's defaults, which are always free in a new namespace.
INGRESS_PORT, ADMIN_PORT, NODE_PORT = 8080, 9070, 5122

# Node needs thousands of orders to compile the SDK, however short the run that follows.
WARM_UP_SECONDS = 10


@dataclass(frozen=True)
class Settings:
    """The defaults are the best that `scripts/bench restate-settings` found. None weakens durability."""

    saga: str = "service"
    partitions: int = 1
    log: str = "replicated"
    journal_retention: str = "0s"
    command_batch: int = 32
    lean: bool = True

    def variables(self) -> dict[str, str]:
        lean = str(self.lean).lower()
        return {
            "RESTATE_DEFAULT_NUM_PARTITIONS": str(self.partitions),
            "RESTATE_BIFROST__DEFAULT_PROVIDER": self.log,
            "RESTATE_DEFAULT_JOURNAL_RETENTION": self.journal_retention,
            "RESTATE_WORKER__MAX_COMMAND_BATCH_SIZE": str(self.command_batch),
            "RESTATE_WORKER__STORAGE__ROCKSDB_DISABLE_STATISTICS": lean,
            "RESTATE_LOG_SERVER__ROCKSDB_DISABLE_WAL_COMPRESSION": lean,
            "RESTATE_BIFROST__LOCAL__ROCKSDB_DISABLE_WAL_COMPRESSION": lean,
            "RESTATE_NETWORKING__DISABLE_COMPRESSION": lean,
            "RESTATE_ROCKSDB_PERF_LEVEL": "disable" if self.lean else "enable-count",
            "RESTATE_DISABLE_TELEMETRY": "true",
            "RESTATE_LOG_FILTER": "warn",
        }


def trial(load: Load, settings: Settings) -> Trial:
    job = {"load": asdict(load), "settings": asdict(settings)}
    isolated = ["unshare", "--map-root-user", "--net", sys.executable, "-P", "-m", __name__]
    arguments = [str(tools.node()), str(tools.restate()), json.dumps(job)]
    result = json.loads(run([*isolated, *arguments], {"PYTHONPATH": str(tools.SOURCES)}).output)
    return Trial(**result | {"summary": Summary(**result["summary"])})


def _isolated_trial(node: Path, packages: Path, load: Load, settings: Settings) -> Trial:
    interfaces = [name for _, name in socket.if_nameindex()]
    require(interfaces == ["lo"], f"Restate may run only where there is nothing but loopback: {interfaces}")
    run(["ip", "link", "set", "lo", "up"])

    binary = next(packages.glob("node_modules/@restatedev/restate-server-linux-*/bin/restate-server"))
    local = ["--listen-mode=tcp", "--bind-ip=127.0.0.1", "--advertised-host=127.0.0.1"]
    with (
        tools.scratch() as data,
        running([node, packages / "shop.js"], {"NODE_ENV": "production", "RESTATE_LOGGING": "WARN"}) as sdk,
        running([binary, f"--base-dir={data}", *local], settings.variables()) as server,
    ):

        def is_up() -> bool:
            server.check()
            return request(ADMIN_PORT, "/health")[0] == 200

        wait_until("Restate to start", is_up, 120)
        ask(ADMIN_PORT, "/deployments", {"uri": f"http://127.0.0.1:{sdk.announced_port()}"})
        probe = "/stock/probe/receive"
        wait_until("Restate's ingress", lambda: request(INGRESS_PORT, probe, {"quantity": 1})[0] == 200, 120)
        Load(count=SKUS).send("restate-stock", INGRESS_PORT)
        kind = f"restate-{settings.saga}"
        Load(seconds=WARM_UP_SECONDS, seed=load.seed + 1).send(kind, INGRESS_PORT)

        flushes, cpu = _flushes(), server.cpu_seconds() + sdk.cpu_seconds()
        summary = load.send(kind, INGRESS_PORT)
        cpu = server.cpu_seconds() + sdk.cpu_seconds() - cpu
        result = Trial(summary, _flushes() - flushes, cpu, server.peak_mib() + sdk.peak_mib())
        # Its data is about to be deleted, so a clean stop would only waste time.
        server.child.kill()
        return result


def _flushes() -> int:
    """By Restate's own count, because a static binary takes no preloaded library."""
    metrics = request(NODE_PORT, "/metrics")[1].decode()
    return sum(int(count) for count in re.findall(r"^restate_rocksdb_wal_synced\S* (\d+)", metrics, re.M))


if __name__ == "__main__":
    unwind_on_sigterm()
    _job = json.loads(sys.argv[3])
    _load, _settings = Load(**_job["load"]), Settings(**_job["settings"])
    print(json.dumps(asdict(_isolated_trial(Path(sys.argv[1]), Path(sys.argv[2]), _load, _settings))))
