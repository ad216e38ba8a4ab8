# QEMU and the tools that make its disks, for `make test-vm`.
FROM gradefleet/sandbox-base:latest

RUN install-packages debian-archive-keyring e2fsprogs mmdebstrap qemu-system-x86
