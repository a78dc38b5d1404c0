"""Two hosts, made as network namespaces that one cable joins, and torchrun on each."""

import os
import secrets
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import psutil

ADDRESSES = ("192.0.2.1", "192.0.2.2")
_PORTS = count(29500)


def ip(*words):
    subprocess.run(["ip", *words], check=True, capture_output=True)


@dataclass
class Hosts:
    """They share ``folder``, and each has a temporary folder of its own."""

    names: list
    folder: Path
    started: list

    def torchrun(self, *arguments):
        """One process on each host. Their output goes to the files that :meth:`said` reads."""
        meeting = ["--nnodes=2", f"--master-addr={ADDRESSES[0]}", f"--master-port={next(_PORTS)}"]
        for host, name in enumerate(self.names):
            (own := self.folder / f"host{host}").mkdir(exist_ok=True)
            command = ["ip", "netns", "exec", name, sys.executable, "-m", "torch.distributed.run"]
            command += [*meeting, f"--node-rank={host}", f"--local-addr={ADDRESSES[host]}"]
            command += ["-m", "tvdiff_pyg", *map(str, arguments)]
            environment = os.environ | {"GLOO_SOCKET_IFNAME": "cable", "TMPDIR": str(own)}
            with (own / "said").open("w") as said:
                options = {"cwd": self.folder, "env": environment, "stdout": said, "stderr": said}
                self.started.append(subprocess.Popen(command, **options))
        return self.started[-2:]

    def said(self):
        return [(self.folder / f"host{host}" / "said").read_text() for host in range(2)]

    def set_cable(self, state):
        """While it is down, each host is to the other as one that has lost its power."""
        ip("-n", self.names[1], "link", "set", "cable", state)

    def kill(self):
        for agent in (each for each in self.started if each.poll() is None):
            for process in psutil.Process(agent.pid).children(recursive=True):
                process.kill()
            agent.kill()
            agent.wait()


@contextmanager
def two_hosts(folder):
    hosts = Hosts([f"tvdiff-{secrets.token_hex(4)}" for _ in ADDRESSES], folder, [])
    with ExitStack() as undo:
        for name in hosts.names:
            ip("netns", "add", name)
            undo.callback(ip, "netns", "delete", name)
        first, second = (("cable", "netns", name) for name in hosts.names)
        ip("link", "add", *first, "type", "veth", "peer", "name", *second)
        for name, address in zip(hosts.names, ADDRESSES, strict=True):
            ip("-n", name, "address", "add", f"{address}/30", "dev", "cable")
            for device in ("lo", "cable"):
                ip("-n", name, "link", "set", device, "up")
        undo.callback(hosts.kill)
        yield hosts
