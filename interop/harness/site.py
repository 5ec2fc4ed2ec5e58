"""The directories, addresses and processes of one scenario."""

import contextlib
import itertools
import os
import random
import signal
import socket
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from .waiting import DEADLINE

INTEROP = Path(__file__).parent.parent
BUILT = INTEROP.parent / "target" / "interop"

# The SDKs find gRPC this far above the HTTP port.
GRPC_OFFSET = 1000


class Process:
    """A program in a process group of its own, with `directory` as its home."""

    def __init__(
        self, command: Sequence[object], directory: Path, env: Mapping[str, str], piped: bool
    ) -> None:
        self.directory = directory
        with (directory / "output.log").open("a") as log:
            self.child = subprocess.Popen(
                # The kernel ends the program even if pytest is killed.
                ["setpriv", "--pdeathsig", "KILL", *map(str, command)],
                cwd=directory,
                env={"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "HOME": str(directory), **env},
                stdin=subprocess.PIPE if piped else subprocess.DEVNULL,
                stdout=subprocess.PIPE if piped else log,
                stderr=log,
                encoding="utf-8",
                start_new_session=True,
            )

    def require_running(self) -> None:
        status = self.child.poll()
        assert status is None, f"{self.directory.name} ended with status {status}"

    def stop(self) -> int:
        """Asks the program to end, and returns its exit status."""
        self.child.terminate()
        return self.child.wait(DEADLINE)

    def kill(self) -> None:
        if self.child.returncode is None:
            os.killpg(self.child.pid, signal.SIGKILL)
            self.child.wait()

    def freeze(self) -> None:
        self.child.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self.child.send_signal(signal.SIGCONT)


class Site(contextlib.ExitStack):
    """Owns what a scenario starts, and ends it all on exit."""

    def __init__(self, root: Path) -> None:
        super().__init__()
        self._root = root
        self._serial = itertools.count(1)
        self.ip = self.claim_address()
        # Below the ports that the kernel hands out, so that none is taken during a restart.
        self._ports = iter(range(12000, 12000 + GRPC_OFFSET))

    def directory(self, name: str) -> Path:
        path = self._root / f"{next(self._serial)}-{name}"
        path.mkdir()
        return path

    def port(self) -> int:
        """A free port on `self.ip`. The port `GRPC_OFFSET` above it is free as well."""
        return next(p for p in self._ports if self._is_free(p) and self._is_free(p + GRPC_OFFSET))

    def start(
        self,
        command: Sequence[object],
        directory: Path,
        env: Mapping[str, str] | None = None,
        piped: bool = False,
    ) -> Process:
        process = Process(command, directory, env or {}, piped)
        self.callback(process.kill)
        return process

    def claim_address(self) -> str:
        """An address of its own keeps a scenario apart from others, in this run or another."""
        claim = self.enter_context(socket.socket(socket.AF_UNIX))
        for _ in range(100):
            ip = f"127.77.{random.randint(1, 254)}.{random.randint(1, 254)}"
            with contextlib.suppress(OSError):
                claim.bind(f"\0rollcall-interop-{ip}")
                return ip
        raise AssertionError("found no unclaimed loopback address")

    def _is_free(self, port: int) -> bool:
        try:
            socket.create_server((self.ip, port)).close()
        except OSError:
            return False
        return True
