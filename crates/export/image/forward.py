"""Usage: python forward.py SOCKET NO_PROXY COMMAND... Becomes the command, with the gateway for its HTTP proxy."""

import sys

# The working folder is the project's, whose modules may be named like the interpreter's.
sys.path[:] = [entry for entry in sys.path if entry]

import os  # noqa: E402
import signal  # noqa: E402
import socket  # noqa: E402
import threading  # noqa: E402


def pump(source, sink):
    # type: (socket.socket, socket.socket) -> None
    try:
        for chunk in iter(lambda: source.recv(65536), b""):
            sink.sendall(chunk)
        sink.shutdown(socket.SHUT_WR)
    except EnvironmentError:
        return


def forward(client, path):
    # type: (socket.socket, str) -> None
    gateway = socket.socket(socket.AF_UNIX)
    try:
        gateway.connect(path)
        threading.Thread(target=pump, args=(client, gateway)).start()
        pump(gateway, client)
        client.shutdown(socket.SHUT_RDWR)
    except EnvironmentError:
        return


def serve(listener, path):
    # type: (socket.socket, str) -> None
    """In a session of its own and off the command's streams, so that it is in nobody's way."""
    os.setsid()
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nothing, stream)
    while True:
        threading.Thread(target=forward, args=(listener.accept()[0], path)).start()


def main(path, direct, argv):
    # type: (str, str, list[str]) -> None
    listener = socket.socket()
    listener.bind(("127.0.0.1", 0))
    listener.listen(128)
    if os.fork() == 0:
        serve(listener, path)
    proxy = "http://127.0.0.1:%d" % listener.getsockname()[1]
    listener.close()
    for name, value in [("http_proxy", proxy), ("https_proxy", proxy), ("no_proxy", direct)]:
        os.environ[name] = os.environ[name.upper()] = value
    # Python ignores these, and a command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        sys.stderr.write("%s: %s\n" % (argv[0], error.strerror))
        sys.exit(127)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3:])
