"""Attaching in QEMU, where Debian 13's kernel limits /proc/PID/mem and a cgroup's memory."""

import platform
import re
import shutil
from pathlib import Path

from attaching import Attaching
from harness import BUILD, main

SUITE = "trixie"
# QEMU 7.2 takes an iretq in user mode for the kernel's, which SMAP forbids to read the stack.
# The second CPU, like those of many virtual machines, has no XSAVE.
CPUS = {"ptrace": "max,-smap", "never": "qemu64"}
KEYS = "/usr/share/keyrings/debian-archive-keyring.gpg"
# It prints a line for each thing that has worked.
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t devtmpfs dev /dev
for build in sites plain; do
    mkfifo in.$build
    ./$build bes <in.$build >ready.$build &
    exec 3>in.$build
    until [ -s ready.$build ]; do sleep 1; done
    code=$((0x$(sed -n '/r-xp/{s/-.*//p;q}' /proc/$!/maps)))
    dd if=/proc/$!/mem bs=1 count=1 skip=$code of=byte 2>/dev/null
    dd if=byte bs=1 seek=$code of=/proc/$!/mem conv=notrunc 2>/dev/null ||
        echo "DONE $build: only a tracer may write"
    /latent/latent record -p $! --duration 2s && /latent/latent report | grep -q weigh &&
        echo "DONE $build: recorded"
    exec 3>&-
    wait $! && echo "DONE $build: unharmed"
done

mount -t sysfs sys /sys
mount -t cgroup2 groups /sys/fs/cgroup
group=/sys/fs/cgroup/service
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
mkdir $group
mkfifo in
sh -c "echo 0 >$group/cgroup.procs; exec ./sites bes" <in >ready &
exec 3>in
until [ -s ready ]; do sleep 1; done
echo 4M >$group/memory.max
/latent/latent record -p $! 2>&1 | grep "cgroup's memory limit" && echo "DONE cgroup: refused"
echo 12M >$group/memory.max
/latent/latent record -p $! --max-overhead off --ring 16M --duration 10s &&
    /latent/latent report | grep -q weigh && echo "DONE cgroup: recorded"
exec 3>&-
wait $! && grep -x "max 0" $group/memory.events && echo "DONE cgroup: never at its limit"
poweroff -f
"""


class Kernel(Attaching):
    def fetch_kernel(self):
        folder = BUILD / f"kernel-{SUITE}"
        if not list(folder.glob("boot/vmlinuz-*")):
            mirrors = self.call("apt-get", "indextargets", "--format", "$(REPO_URI)",
                                "Origin: Debian", "Label: Debian").stdout.split()
            if not mirrors:
                self.skipTest("apt has no Debian mirror")
            (self.dir / "lists/partial").mkdir(parents=True)
            self.write("sources.list", f"deb [signed-by={KEYS}] {min(mirrors)} {SUITE} main\n")
            apt = [f"-oDir::{name}={self.dir / path}" for name, path in [
                ("Etc::SourceList", "sources.list"), ("Etc::SourceParts", "none"),
                ("State::Lists", "lists"), ("State::status", "status"), ("Cache", ".")]]
            self.write("status", "")
            self.call("apt-get", *apt, "update")
            depends = self.call("apt-cache", *apt, "depends", "linux-image-cloud-amd64").stdout
            package = re.search(r"Depends: (linux-image\S+)", depends)[1]
            self.call("apt-get", *apt, "download", package)
            self.call("dpkg-deb", "-x", *self.dir.glob("*.deb"), folder)
        return next(folder.glob("boot/vmlinuz-*"))

    def fill(self, root):
        def add(path, to):
            (root / to).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, root / to)
            for library in re.findall(r"(/\S+) \(0x", self.call("ldd", path, status=None).stdout):
                if not (root / library[1:]).exists():
                    add(library, library[1:])

        add(shutil.which("busybox"), "bin/busybox")
        for path in [BUILD / "latent", *BUILD.glob("liblatent.so*"),
                     *BUILD.glob("libexec/*/*.so*")]:
            add(path, Path("latent", path.relative_to(BUILD)))
        for build in ("sites", "plain"):
            add(self.build_service(build), build)
        for folder in ("proc", "dev", "sys"):
            (root / folder).mkdir()
        (root / "init").write_text(INIT)
        (root / "init").chmod(0o755)

    def test_writes_for_tracers_alone_and_a_cgroup_near_its_limit(self):
        if platform.machine() != "x86_64":
            self.skipTest("it boots a kernel for x86-64")
        self.need("qemu-system-x86_64", "cpio", "busybox", "apt-get")
        kernel = self.fetch_kernel()
        self.fill(self.dir / "root")
        self.call("sh", "-c", "find . | cpio --quiet -o -H newc >../initramfs",
                  cwd=self.dir / "root")
        for mode, cpu in CPUS.items():
            with self.subTest(mode):
                console = self.call(
                    "qemu-system-x86_64", "-accel", "tcg,thread=single", "-cpu", cpu, "-smp", 2,
                    "-m", "1G", "-nic", "none", "-display", "none", "-serial", "stdio",
                    "-no-reboot", "-kernel", kernel, "-initrd", "initramfs", "-append",
                    f"console=ttyS0 quiet oops=panic panic=-1 proc_mem.force_override={mode}",
                    timeout=900).stdout
                self.assertEqual(console.count("DONE "), 9, console)


main()
