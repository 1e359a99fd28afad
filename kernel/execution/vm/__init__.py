"""The managed virtual machine: its image, its QEMU process, its guest and its health."""
