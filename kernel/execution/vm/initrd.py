"""The guest's initial RAM disk: the image's drivers, followed by this version's agent."""

import stat
from collections.abc import Mapping
from pathlib import Path

from .agent import HOME, USER, WORK

# Which of the first two needs the other differs between kernels, so each is tried twice.
MODULES = ("virtio_ring", "virtio", "virtio_mmio", "virtio_console", "virtio_blk")

# The disk stays read-only. All that a command can write is memory, which a restore wipes.
_INIT = f"""#!/busybox sh
set -e
/busybox mkdir -p /dev /root /bin
/busybox --install -s /bin
export PATH=/bin
mount -t devtmpfs dev /dev
for module in {" ".join(MODULES * 2)}; do
    [ -e /$module.ko ] && insmod /$module.ko && rm /$module.ko
done
until [ -e /dev/vda ] && ls /dev/vport* >/dev/null 2>&1; do sleep 0.05; done
mount -t ext4 -o ro,nosuid,nodev /dev/vda /root
mount -t proc proc /root/proc
mount -t sysfs sys /root/sys
mount -t tmpfs -o mode=755 run /root/run
mkdir /dev/shm /dev/pts /root/run/busybox
mount -t devpts pts /dev/pts
for folder in /dev/shm /root/tmp /root/var/tmp; do
    mount -t tmpfs -o nosuid,nodev,size=25% tmp $folder
done
for folder in {WORK} {HOME}; do
    mount -t tmpfs -o nosuid,nodev,size=50%,mode=755,uid={USER},gid={USER} work /root$folder
done
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin; ln -s fd/1 /dev/stdout; ln -s fd/2 /dev/stderr
chroot /root /bin/busybox --install -s /run/busybox
hostname guest
ip link set lo up
cp /agent.py /root/run/agent.py
mount --move /dev /root/dev
exec switch_root /root /usr/bin/python3 -IS -X utf8 /run/agent.py </root/dev/null
"""


def archive(files: Mapping[str, bytes]) -> bytes:
    """Executable files in the cpio "newc" format. The kernel unpacks such archives end to end."""
    packed = bytearray()
    for inode, (name, data) in enumerate([*files.items(), ("TRAILER!!!", b"")], start=1):
        fields = (inode, stat.S_IFREG | 0o755, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0)
        header = "070701" + "".join(f"{field:08x}" for field in fields) + name + "\0"
        for part in (header.encode(), data):
            packed += part
            packed += bytes(-len(packed) % 4)
    return bytes(packed)


def agent_archive() -> bytes:
    agent = Path(__file__).with_name("agent.py").read_bytes()
    return archive({"init": _INIT.encode(), "agent.py": agent})
