"""Looks at the ports of processes that a test has started."""

import socket
import ssl
from contextlib import suppress

import psutil


def ports_of(process):
    """The hosts and ports on which it and its children listen."""
    family = process, *process.children(recursive=True)
    sockets = (x for member in family for x in member.net_connections())
    return {x.laddr for x in sockets if x.status == psutil.CONN_LISTEN}


def answer_to_a_web_request(port):
    with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
        connection.sendall(b"GET /health HTTP/1.0\r\n\r\n")
        with suppress(ConnectionResetError):
            return connection.recv(12)
    return b""


def refuses(port):
    """Whether the port speaks only TLS, and says nothing to a client that has no key."""
    if answer_to_a_web_request(port).startswith(b"HTTP"):
        return False
    keyless = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    keyless.check_hostname, keyless.verify_mode = False, ssl.CERT_NONE
    # In TLS 1.3 the handshake ends before the key is checked. Then Dask would send its greeting.
    with (
        keyless.wrap_socket(
            socket.create_connection(("127.0.0.1", port), timeout=30)
        ) as connection,
        suppress(ssl.SSLError, ConnectionResetError),
    ):
        return not connection.recv(1)
    return True
