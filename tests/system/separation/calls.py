"""Prints the system calls that are refused outright, one to a line.

Every argument is -1, so a call that gets past the filter fails for another reason or does nothing.
"""

import ctypes
import errno
import mmap
import os
import platform
import signal
from collections.abc import Callable

NUMBERS = range(480)
# This function saves rbx and rbp, takes the call's number, sets the six arguments, makes the call
# with `int 0x80`, and restores the two registers.
CALL_AS_I386 = "53 55 89f8 83cbff 89d9 89da 89de 89df 89dd cd80 5d 5b c3"

libc = ctypes.CDLL(None, use_errno=True)


def native(number: int) -> int:
    libc.syscall(*map(ctypes.c_long, [number, *[-1] * 6]))
    return ctypes.get_errno()


def i386(number: int) -> int:
    page = mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    page.write(bytes.fromhex(CALL_AS_I386))
    address = ctypes.addressof(ctypes.c_char.from_buffer(page))
    return -int(ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(address)(number))


def is_refused(call: Callable[[int], int], number: int) -> bool:
    # Some calls end or stop their caller, so each gets a process and a deadline.
    if not (child := os.fork()):
        signal.setitimer(signal.ITIMER_REAL, 3)
        os._exit(42 if call(number) in (errno.EPERM, errno.ENOSYS) else 0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 42


for call in [native, i386] if platform.machine() == "x86_64" else [native]:
    for number in NUMBERS:
        if is_refused(call, number):
            print(call.__name__, number)
