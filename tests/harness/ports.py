"""Loopback ports that nobody else can take."""

import socket

HOST = "127.0.0.1"


class Port:
    """Bound but not listening: it refuses connections until a server binds it as well.

    So the port stays ours while that server is down or restarts.
    """

    def __init__(self) -> None:
        self._socket = socket.socket()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._socket.bind((HOST, 0))
        self.number: int = self._socket.getsockname()[1]

    def close(self) -> None:
        self._socket.close()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
