"""Starts servers on the loopback, as an unprivileged user, with their data in /tmp."""

from __future__ import absolute_import

import glob
import os
import re
import socket
import subprocess
import sys
import tempfile
import time

from .events import native, text

MYPY = False
if MYPY:
    from typing import Any, Callable  # noqa: F401

READY_SECONDS = 60
PORTS = {"postgres": 5432, "mysql": 3306, "redis": 6379, "memcached": 11211, "xvfb": 99, "httpbin": 18080}
#: Where Debian keeps servers, off a user's path.
PLACES = ["/usr/sbin", "/usr/bin", "/usr/lib/postgresql/*/bin"]


class Failed(Exception):
    pass


class Server(object):
    def __init__(self, service):
        # type: (dict[str, Any]) -> None
        self.kind = service["kind"]  # type: str
        self.port = service.get("port") or PORTS[self.kind]  # type: int
        self.user = service.get("user")  # type: str | None
        self.password = service.get("password")  # type: str | None
        self.root_password = service.get("root_password")  # type: str | None
        self.databases = service.get("databases", [])  # type: list[str]
        self.folder = tempfile.mkdtemp(prefix=self.kind + "-", dir="/tmp")
        self.address = ("127.0.0.1", self.port)  # type: Any
        self._log = os.path.join(self.folder, "log")

    def spawn(self, argv, stdin=""):
        # type: (list[str], str) -> subprocess.Popen[bytes]
        """Starts a program in a session of its own, and without the variables that are meant for clients."""
        variables = {name: value for name, value in os.environ.items() if not name.startswith(("PG", "MYSQL"))}
        variables.update(LC_ALL="C.UTF-8", TMPDIR=self.folder)
        with open(self._log, "ab") as log, tempfile.TemporaryFile(dir=self.folder) as script:
            script.write(text(stdin).encode("utf-8"))
            script.seek(0)
            self.process = subprocess.Popen(
                argv, stdin=script, stdout=log, stderr=log, cwd=self.folder, env=variables, preexec_fn=os.setsid
            )
        return self.process

    def run(self, argv, stdin=""):
        # type: (list[str], str) -> None
        if self.spawn(argv, stdin).wait() != 0:
            raise self.failure("%s failed" % os.path.basename(argv[0]))

    def wait(self):
        # type: () -> None
        deadline = time.time() + READY_SECONDS
        while not self._answers():
            if self.process.poll() is not None or time.time() > deadline:
                raise self.failure("it does not answer")
            time.sleep(0.02)

    def _answers(self):
        # type: () -> bool
        probe = socket.socket(socket.AF_INET if isinstance(self.address, tuple) else socket.AF_UNIX)
        try:
            probe.settimeout(1)
            probe.connect(self.address)
            # Both databases listen before they are ready. MySQL then greets; PostgreSQL says so in a file.
            if self.kind == "postgres":
                with open(os.path.join(self.folder, "data", "postmaster.pid")) as status:
                    return "ready" in status.read().split()
            return self.kind != "mysql" or bool(probe.recv(1))
        except EnvironmentError:
            return False
        finally:
            probe.close()

    def failure(self, what):
        # type: (str) -> Failed
        with open(self._log, "rb") as log:
            return Failed("%s: %s" % (what, " | ".join(native(text(log.read())).strip().split("\n")[-5:])))


def _program(*names):
    # type: (*str) -> str
    for place in os.environ.get("PATH", "").split(":") + PLACES:
        for path in [path for name in names for path in sorted(glob.glob(os.path.join(place, name)), reverse=True)]:
            if os.access(path, os.X_OK):
                return path
    raise Failed("%s is not installed" % names[0])


def _quote(value, mark):
    # type: (str, str) -> str
    return mark + value.replace(mark, mark * 2) + mark


def _postgres(server):
    # type: (Server) -> None
    """Trusts every local client, as CI services commonly do, so any declared password is accepted."""
    import getpass

    data, postgres = os.path.join(server.folder, "data"), _program("postgres")
    initdb = os.path.join(os.path.dirname(postgres), "initdb")
    server.run([initdb, "-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"])
    # A client that names no user is its login, and one that names no database gets its user's.
    users = {server.user or "postgres", getpass.getuser()} - {"postgres"}
    script = ["CREATE ROLE %s SUPERUSER LOGIN" % _quote(user, '"') for user in sorted(users)]
    owner = _quote(server.user or "postgres", '"')
    if server.password:
        script.append("ALTER ROLE %s PASSWORD %s" % (owner, _quote(server.password, "'")))
    for database in sorted(users.union(server.databases) - {"postgres", "template0", "template1"}):
        script.append("CREATE DATABASE %s OWNER %s" % (_quote(database, '"'), owner))
    server.run([postgres, "--single", "-F", "-j", "-D", data, "postgres"], ";\n\n".join(script) + ";\n")
    server.spawn([postgres, "-F", "-D", data, "-h", "localhost", "-p", str(server.port), "-k", "/tmp"])
    # Debian's clients look for the socket under /var/run, which is read-only.
    os.environ.setdefault("PGHOST", "/tmp")
    os.environ.setdefault("PGPORT", str(server.port))


def _mysql(server):
    # type: (Server) -> None
    def literal(value):
        # type: (str) -> str
        return _quote(value.replace("\\", "\\\\"), "'")

    unix_socket, init = os.path.join(server.folder, "socket"), os.path.join(server.folder, "init.sql")
    common = ["--no-defaults", "--datadir=" + os.path.join(server.folder, "data"), "--innodb-log-file-size=8M"]
    install = [_program("mariadb-install-db", "mysql_install_db")] + common
    server.run(install + ["--auth-root-authentication-method=normal", "--skip-test-db", "--force"])
    script = ["CREATE DATABASE IF NOT EXISTS %s" % _quote(database, "`") for database in server.databases]
    passwords = {"root": server.root_password, server.user or "root": server.password}
    for user, password in sorted(passwords.items()):
        for host in ("localhost", "127.0.0.1", "::1"):
            account = "%s@'%s'" % (literal(user), host)
            script.append("CREATE OR REPLACE USER %s IDENTIFIED BY %s" % (account, literal(password or "")))
            script.append("GRANT ALL ON *.* TO %s WITH GRANT OPTION" % account)
    with open(init, "wb") as stream:
        stream.write(text(";\n".join(script) + ";\n").encode("utf-8"))
    network = ["--bind-address=127.0.0.1", "--port=%d" % server.port, "--socket=" + unix_socket]
    settings = ["--init-file=" + init, "--character-set-server=utf8mb4", "--innodb-flush-log-at-trx-commit=0"]
    server.spawn([_program("mariadbd", "mysqld")] + common + network + settings + ["--pid-file=pid"])
    os.environ.setdefault("MYSQL_UNIX_PORT", unix_socket)
    os.environ.setdefault("MYSQL_TCP_PORT", str(server.port))


def _redis(server):
    # type: (Server) -> None
    password = ["--requirepass", server.password] if server.password else []
    argv = [_program("redis-server"), "--bind", "127.0.0.1", "--port", str(server.port), "--save", ""]
    # Clients' tests use DEBUG, which Redis 7 turned off. Earlier servers do not know the option.
    if not re.search(b" v=[1-6][.]", subprocess.check_output([argv[0], "--version"])):
        argv += ["--enable-debug-command", "yes"]
    server.spawn(argv + password)


def _memcached(server):
    # type: (Server) -> None
    as_root = ["-u", "root"] if os.getuid() == 0 else []
    server.spawn([_program("memcached"), "-l", "127.0.0.1", "-p", str(server.port)] + as_root)


def _xvfb(server):
    # type: (Server) -> None
    """Takes the display that the project's variables name, if they name one."""
    named = os.environ.get("DISPLAY", "").partition(":")[2].split(".")[0]
    number = int(named) if named.isdigit() else server.port
    server.address = "\0/tmp/.X11-unix/X%d" % number
    server.spawn([_program("Xvfb"), ":%d" % number, "-screen", "0", "1280x1024x24", "-ac", "-noreset"])
    os.environ["DISPLAY"] = ":%d" % number


def _httpbin(server):
    # type: (Server) -> None
    script = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "loopback_httpbin.py")
    server.spawn([sys.executable, script, str(server.port)])
    os.environ["HTTPBIN_URL"] = "http://127.0.0.1:%d/" % server.port


STARTERS = {
    "postgres": _postgres,
    "mysql": _mysql,
    "redis": _redis,
    "memcached": _memcached,
    "xvfb": _xvfb,
    "httpbin": _httpbin,
}  # type: dict[str, Callable[[Server], None]]


def start(services):
    # type: (list[dict[str, Any]]) -> list[str]
    """Starts the services and sets their clients' variables. Returns a line for each that does not answer."""
    servers, problems = [Server(service) for service in native(services)], []
    # All are started before any is waited for.
    for step in (lambda server: STARTERS[server.kind](server), Server.wait):
        for server in list(servers):
            try:
                step(server)
            except (Failed, EnvironmentError, KeyError, subprocess.CalledProcessError) as error:
                problems.append("the %s service did not start: %s" % (server.kind, error))
                servers.remove(server)
    return problems
