"""Counts the bytes that go through Dask's sockets in the process that loads it."""

from tornado.iostream import IOStream


def counting(method, total):
    def counted(stream, data):
        length = method(stream, data)
        setattr(IOStream, total, getattr(IOStream, total) + (length or 0))
        return length

    return counted


if not hasattr(IOStream, "received"):  # Dask loads a preload several times.
    IOStream.received = IOStream.sent = 0
    IOStream.read_from_fd = counting(IOStream.read_from_fd, "received")
    IOStream.write_to_fd = counting(IOStream.write_to_fd, "sent")
