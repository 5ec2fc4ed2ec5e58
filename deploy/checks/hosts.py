"""Containers without an engine: each has a network, a host name, a read-only root and a volume.

`deploy/check` runs this in namespaces of its own, which take every mount, link and process with
them when they end.
"""

import os
import shutil
import signal
import subprocess
from itertools import count
from pathlib import Path

from definitions import NAMESPACE, Container

RESOLVER = "192.0.2.1"
SEARCH = f"{NAMESPACE}.svc.cluster.local svc.cluster.local cluster.local"
TIME_TO_STOP = 20
_serials = count()


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


class Network:
    """A bridge, and a resolver that knows only the names that it is told."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._names = directory / "names"
        self._names.touch()
        self._addresses = (f"192.0.2.{number}" for number in count(2))
        self._hosts: list[Host] = []
        # Without an address of its own, a bridge takes a port's, and loses it with that port.
        _run("ip", "link", "add", "lan", "address", "02:00:00:00:00:01", "up", "type", "bridge")
        _run("ip", "address", "add", f"{RESOLVER}/24", "dev", "lan")
        alone = ["--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--local=/#/"]
        self._resolver = subprocess.Popen(["dnsmasq", *alone, f"--addn-hosts={self._names}"])

    def host(self, container: Container) -> "Host":
        self._hosts.append(Host(container, self.directory / container.host_name))
        return self._hosts[-1]

    def new_address(self) -> str:
        return next(self._addresses)

    def publish(self, hosts: list["Host"]) -> None:
        """From now on these hosts' names lead to their present addresses, and no other resolves."""
        self._names.write_text("".join(f"{it.address} {it.container.dns_name}\n" for it in hosts))
        self._resolver.send_signal(signal.SIGHUP)

    def close(self) -> None:
        for process in [self._resolver, *(host.process for host in self._hosts if host.process)]:
            process.kill()
            process.wait()
        _run("ip", "link", "delete", "lan")


class Host:
    def __init__(self, container: Container, directory: Path) -> None:
        self.container = container
        self.address = ""
        self.process: subprocess.Popen[bytes] | None = None
        self._volume, self._root = directory / "volume", directory / "root"
        self._name_file, self._own_names = directory / "uts", directory / "hosts"
        self._link = ""
        self._volume.mkdir(mode=0o700, parents=True)
        os.chown(self._volume, container.user, container.user)
        self.wipe()
        self._name_file.touch()
        _run("unshare", f"--uts={self._name_file}", "hostname", container.host_name)
        self._make_root()

    def _make_root(self) -> None:
        root, volume = self._root, self._root / self.container.volume.lstrip("/")
        for folder in ("usr", "etc", "proc", "dev", volume):
            (root / folder).mkdir(parents=True)
        for folder in ("bin", "lib", "lib64"):
            (root / folder).symlink_to(f"usr/{folder}")
        (root / "etc/resolv.conf").write_text(
            f"nameserver {RESOLVER}\nsearch {SEARCH}\noptions ndots:5\n"
        )
        self._own_names.touch()
        (root / "etc/hosts").touch()
        _run("mount", "--bind", "--read-only", root, root)
        _run("mount", "--bind", "--read-only", self._own_names, root / "etc/hosts")
        for folder in ("usr", "proc", "dev"):
            _run("mount", "--bind", "--read-only", f"/{folder}", root / folder)
        _run("mount", "--bind", "--read-only", os.environ["ROLLCALL_DIR"], root / "usr/local/bin")
        _run("mount", "--bind", self._volume, volume)

    def wipe(self) -> None:
        """Leaves the volume as a new file system is."""
        for entry in self._volume.iterdir():
            if entry.is_dir():
                shutil.rmtree(entry)
            else:
                entry.unlink()
        (self._volume / "lost+found").mkdir(mode=0o700)

    def start(self, address: str) -> None:
        self.address, self._link = address, f"host{next(_serials)}"
        link, inside = self._link, ("ip", "-netns", self._link)
        _run("ip", "netns", "add", link)
        _run("ip", "link", "add", link, "type", "veth", "peer", "eth0", "netns", link)
        _run("ip", "link", "set", link, "master", "lan", "up")
        _run(*inside, "address", "add", f"{address}/24", "dev", "eth0")
        _run(*inside, "link", "set", "eth0", "up")
        _run(*inside, "link", "set", "lo", "up")
        own = f"{address} {self.container.dns_name} {self.container.host_name}"
        self._own_names.write_text(f"127.0.0.1 localhost\n{own}\n")
        self.process = subprocess.Popen(self._within(self.container.command))

    def stop(self) -> None:
        assert self.process
        self.process.terminate()
        assert self.process.wait(TIME_TO_STOP) == 0
        _run("ip", "link", "delete", self._link)

    def execute(self, *command: str, given: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            self._within(list(command)), input=given, text=True, stdout=subprocess.PIPE, timeout=60
        )

    def is_well(self) -> bool:
        return all(self.execute(*probe).returncode == 0 for probe in self.container.probes)

    def _within(self, command: list[str]) -> list[str]:
        user, variables = self.container.user, self.container.variables
        return [
            *("nsenter", f"--net=/run/netns/{self._link}", f"--uts={self._name_file}"),
            *("chroot", str(self._root), "setpriv", f"--reuid={user}", f"--regid={user}"),
            *("--clear-groups", "--no-new-privs", "--bounding-set=-all"),
            *("env", "-i", "PATH=/usr/local/bin:/usr/bin"),
            *(f"{name}={value}" for name, value in variables.items()),
            *command,
        ]
