"""Fails if an earlier submission has left anything behind, and prints the container's name."""

import fcntl
import os
import socket
from pathlib import Path

found = [name for d in ("/app", "/tmp", "/dev/shm", "/dev/mqueue") for name in os.listdir(d)]
found += [name for name in os.listdir("/dev/pts") if name != "ptmx"]
found += [p for p in os.listdir("/proc") if p.isdigit() and int(p) not in (1, os.getpid())]
for table in ("sysvipc/shm", "sysvipc/msg", "sysvipc/sem", "net/unix", "net/tcp", "net/udp"):
    found += Path("/proc", table).read_text().splitlines()[1:]
found += [name for name in os.listxattr("/app") if not name.startswith("security.")]
assert not found, found

app = os.stat("/app")
assert (app.st_mode, app.st_uid) == (0o40777, os.getuid()), app
assert app.st_atime > 1e9, app
fcntl.flock(os.open("/etc/passwd", os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
socket.socket().bind(("127.0.0.1", 8000))
Path("/tmp/room").write_bytes(b"x" * (100 << 20))
print(socket.gethostname())
