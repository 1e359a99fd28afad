"""Mounts overlays that only one command sees, and starts it. It is run as a script on Linux.

Its arguments are those of bubblewrap 0.10 and later, for which it stands in:
``mount.py [--overlay-src FOLDER --overlay CHANGES WORK FOLDER]... COMMAND...``
"""

import ctypes
import os
import sys

CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
MS_REC, MS_SLAVE = 0x4000, 0x80000
SIGPIPE, SIGXFSZ = 13, 25


def check(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def enter_namespace(libc: ctypes.CDLL) -> str:
    """Get mounts of our own. Returns the overlay option that suits the privileges we have."""
    if libc.unshare(CLONE_NEWNS) == 0:
        with open("/proc/self/uid_map") as file:  # noqa: PTH123
            is_real_root = file.read().split() == ["0", "0", "4294967295"]
        return "redirect_dir=on" if is_real_root else "userxattr"
    user, group = os.getuid(), os.getgid()
    check(libc.unshare(CLONE_NEWUSER | CLONE_NEWNS))
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "w") as file:  # noqa: PTH123
            file.write(text)
    return "userxattr"


def main(argv: list[str]) -> None:
    libc, folder = ctypes.CDLL(None, use_errno=True), os.getcwd()  # noqa: PTH109
    option = enter_namespace(libc)
    # Without this, the mounts below could spread to the rest of the system.
    check(libc.mount(None, b"/", None, ctypes.c_ulong(MS_REC | MS_SLAVE), None))
    while argv[0] == "--overlay-src":
        (_, lower, _, upper, work, target), argv = argv[:6], argv[6:]
        # Descriptors name the folders, since a path may hold the commas that separate options.
        lower, upper, work = (
            f"/proc/self/fd/{os.open(path, os.O_RDONLY)}" for path in (lower, upper, work)
        )
        # Unless an overlay is volatile, unmounting it waits for the whole disk to be flushed.
        options = f"lowerdir={lower},upperdir={upper},workdir={work},volatile,{option}".encode()
        check(libc.mount(b"overlay", os.fsencode(target), b"overlay", ctypes.c_ulong(0), options))
    os.chdir(folder)
    for number in (SIGPIPE, SIGXFSZ):  # Python ignores these, and the command would inherit that.
        libc.signal(number, None)
    os.execv(argv[0], argv)


if __name__ == "__main__":
    main(sys.argv[1:])
