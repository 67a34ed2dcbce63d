"""Runs a program that can make no namespace, as under the seccomp profile of a container runtime.

Usage: without_namespaces.py PROGRAM [ARG...]
"""

import ctypes
import errno
import os
import platform
import struct
import sys

# The numbers of unshare, clone and clone3.
CALLS = {"x86_64": (272, 56, 435), "aarch64": (97, 220, 435)}
NEW_NAMESPACES = 0x7E020000  # every CLONE_NEW* flag of clone

LOAD, IF_EQUAL, IF_ANY_BIT, RETURN = 0x20, 0x15, 0x45, 0x06
CALL_NUMBER, FIRST_ARGUMENT = 0, 16  # offsets in struct seccomp_data
ALLOW, FAIL_WITH = 0x7FFF0000, 0x00050000
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 22, 38, 2


def forbid_namespaces() -> None:
    unshare, clone, clone3 = CALLS[platform.machine()]
    # Each is an operation, how many to skip if true and if false, and an operand.
    instructions = [
        (LOAD, 0, 0, CALL_NUMBER),
        (IF_EQUAL, 0, 1, clone3),  # a filter cannot read its flags, and libc falls back to clone
        (RETURN, 0, 0, FAIL_WITH | errno.ENOSYS),
        (IF_EQUAL, 3, 0, unshare),
        (IF_EQUAL, 0, 3, clone),
        (LOAD, 0, 0, FIRST_ARGUMENT),
        (IF_ANY_BIT, 0, 1, NEW_NAMESPACES),
        (RETURN, 0, 0, FAIL_WITH | errno.EPERM),
        (RETURN, 0, 0, ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *i) for i in instructions))
    program = struct.pack("HP", len(instructions), ctypes.addressof(code))
    prctl = ctypes.CDLL(None, use_errno=True).prctl
    if prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) or prctl(
        PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program
    ):
        sys.exit(f"cannot install a seccomp filter: {os.strerror(ctypes.get_errno())}")


if __name__ == "__main__":
    forbid_namespaces()
    os.execvp(sys.argv[1], sys.argv[1:])
