"""Ports for the servers that cannot choose their own."""

import socket

RESERVED: list[socket.socket] = []


def free_port() -> int:
    """A port that refuses connections until a server is told to listen on it."""
    # It stays bound, or the kernel could give it to a test that runs beside this one.
    RESERVED.append(reserved := socket.socket())
    reserved.bind(("127.0.0.1", 0))
    for option in (socket.SO_REUSEADDR, socket.SO_REUSEPORT):
        reserved.setsockopt(socket.SOL_SOCKET, option, 1)
    return int(reserved.getsockname()[1])
