"""A real MariaDB."""

import getpass
import subprocess

from .site import Site
from .waiting import eventually


class MariaDb:
    """A fresh database server with one account that can log in over TCP."""

    USER = "probe"
    PASSWORD = "right password"

    def __init__(self, site: Site) -> None:
        self.port = site.port()
        self._directory = site.directory("mariadb")
        options = [
            "--no-defaults",
            f"--datadir={self._directory}/data",
            f"--user={getpass.getuser()}",
            "--innodb-log-file-size=4M",
            "--skip-name-resolve",
        ]
        setup = site.start(["mariadb-install-db", *options, "--skip-test-db"], self._directory)
        eventually(setup.child.poll, 0)
        # A relative socket path stays under the kernel's length limit.
        listen = [f"--bind-address={site.ip}", f"--port={self.port}", "--socket=socket"]
        self.process = site.start(["/usr/sbin/mariadbd", *options, *listen], self._directory)
        eventually(lambda: self.execute("select 1"), "1\n")
        self.execute(f"create user {self.USER} identified by '{self.PASSWORD}'")

    def execute(self, statement: str) -> str:
        done = subprocess.run(
            ["mariadb", "--no-defaults", "--socket=socket", "-sN", "--execute", statement],
            cwd=self._directory / "data",
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise OSError(done.stderr)
        return done.stdout
