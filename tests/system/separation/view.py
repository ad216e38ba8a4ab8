"""Prints what a program can see of its sandbox and do in it, as one flat JSON object."""

import json
import os
import pwd
import socket
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

STATUS = "Umask Uid Gid Groups SigBlk SigIgn CapInh CapPrm CapEff CapBnd CapAmb NoNewPrivs Seccomp"
SETTINGS = ("net/ipv4", "net/unix", "fs/mqueue", "kernel/shm", "kernel/msg", "kernel/sem")
# The kernel draws these anew for each network namespace.
RANDOM_SETTINGS = ("tcp_fastopen_key", "fib_multipath_hash_seed")
HIDDEN = (
    "/proc/acpi /proc/asound /proc/interrupts /proc/kcore /proc/keys /proc/latency_stats "
    "/proc/sched_debug /proc/scsi /proc/timer_list /proc/timer_stats /sys/firmware "
    "/sys/devices/virtual/powercap /proc/1/environ /proc/1/fd /proc/1/root /gradefleet-agent"
)
MOUNT_FLAGS = os.ST_RDONLY | os.ST_NOSUID | os.ST_NOEXEC

view: dict[str, object] = {}


def note(name: str, look: Callable[[], object]) -> None:
    try:
        view[name] = look()
    except OSError as error:
        view[name] = error.strerror


def content(path: str) -> object:
    if os.path.isdir(path):
        return sorted(os.listdir(path))
    with open(path, errors="replace") as file:
        # Where Docker does not hide this file, its counts change all the time.
        return file.readline() if path == "/proc/interrupts" else file.read(4096)


def files_under(*folders: str) -> Iterator[str]:
    for top in folders:
        for folder, _, names in os.walk(top):
            yield from (f"{folder}/{name}" for name in names)


def describe(path: str) -> object:
    found = os.lstat(path)
    return [stat.filemode(found.st_mode), found.st_uid, os.access(path, os.W_OK)]


def mount_of(path: str) -> object:
    found = os.statvfs(path)
    is_capped = path in ("/app", "/tmp", "/dev/shm")
    return [found.f_flag & MOUNT_FLAGS, found.f_blocks * found.f_frsize if is_capped else None]


def look_at_path(path: str) -> None:
    note(f"mode of {path}", lambda: describe(path))
    # Only these kinds of file can be run or written, so only their mounts' flags matter.
    if path.startswith(("/proc", "/sys", "/dev")) or path in ("/app", "/tmp", "/usr", "/etc"):
        note(f"mount of {path}", lambda: mount_of(path))


def look_inside(path: str) -> None:
    note(path, lambda: content(path))


for line in Path("/proc/self/status").read_text().splitlines():
    key, value = line.split(":", 1)
    if key in STATUS.split():
        view[key] = value.split()

for top in ("", "/dev", "/proc", "/sys", "/sys/fs"):
    for name in os.listdir(top or "/"):
        if not name.isdigit():
            look_at_path(f"{top}/{name}")
for path in (*HIDDEN.split(), "/proc/self/limits", "/proc/self/fd", "/proc/self/attr/current"):
    look_inside(path)
for path in files_under("/proc/sys"):
    if path.removeprefix("/proc/sys/").startswith(SETTINGS) and not path.endswith(RANDOM_SETTINGS):
        look_inside(path)

view["processes"] = sum(name.isdigit() for name in os.listdir("/proc"))
view["writable settings"] = [p for p in files_under("/proc/sys", "/sys/fs") if os.access(p, os.W_OK)]
view["environment"] = {name: value for name, value in os.environ.items() if name != "HOSTNAME"}
view["user"] = list(pwd.getpwuid(os.getuid()))
view["interfaces"] = [name for _, name in socket.if_nameindex()]
note("localhost", lambda: socket.gethostbyname("localhost"))
note("own name", lambda: bool(socket.gethostbyname(socket.gethostname())))
note("IPv6", lambda: socket.socket(socket.AF_INET6).bind(("::1", 0)))
note("port 80", lambda: socket.socket().bind(("127.0.0.1", 80)))
note("raw socket", lambda: bool(socket.socket(type=socket.SOCK_RAW, proto=1)))
note("terminal", lambda: bool(os.openpty()))
note("home", lambda: Path.home().joinpath("file").write_text("x"))
note("root", lambda: os.setuid(0))
print(json.dumps(view))
