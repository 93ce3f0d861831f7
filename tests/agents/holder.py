"""The first process of a machine. It makes listening sockets for the tests, and takes every other process with it."""

import ctypes
import fcntl
import os
import signal
import socket
import struct
import sys

SIOCSIFFLAGS, IFF_UP, MS_BIND, MS_REC = 0x8914, 1, 4096, 16384


def mount(source, target, kind=None, flags=0):
    if ctypes.CDLL(None, use_errno=True).mount(source, target, kind, flags, None):
        raise OSError(ctypes.get_errno(), f"cannot mount {target}")


signal.signal(signal.SIGCHLD, signal.SIG_IGN)
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
mount(os.fsencode(sys.argv[1]), b"/etc/passwd", flags=MS_BIND)
# The real machine's sockets are in these two. The other arguments are folders that must stay in sight.
kept = {path: os.open(path, os.O_PATH) for path in sys.argv[2:] if path.startswith("/tmp/")}
mount(b"tmpfs", b"/run", b"tmpfs")
mount(b"tmpfs", b"/tmp", b"tmpfs")
for path, descriptor in kept.items():
    os.makedirs(path, exist_ok=True)
    mount(b"/proc/self/fd/%d" % descriptor, os.fsencode(path), flags=MS_BIND | MS_REC)

tests = socket.socket(fileno=0)
tests.send(b"ready")
while port := tests.recv(16):
    with socket.create_server(("127.0.0.1", int(port))) as listener:
        socket.send_fds(tests, [b"listening"], [listener.fileno()])
