"""What the kernel says of a shadow stack or a cgroup is heeded. Mounts put the words in its mouth.

No emulator has a shadow stack. soak_kernel.py has a real cgroup.
"""

import platform
import re
import shlex
from pathlib import Path

from attaching import Attaching, changed_code, maps
from harness import LATENT, main


class Refusals(Attaching):
    def setUp(self):
        super().setUp()
        self.need("unshare")
        if self.call("unshare", "-m", "true", status=None).returncode:
            self.skipTest("this user may not make namespaces")
        self.service = self.serve(self.build_service("sites"), "b")

    def latent_with(self, mount, *words, status):
        command = shlex.join(map(str, [LATENT, *words, "-p", self.service.pid]))
        done = self.call("unshare", "-m", "sh", "-c", f"mount --bind {mount} && exec {command}",
                         status=status, timeout=60)
        return done.stdout + done.stderr

    def check_untouched(self):
        self.assertNotIn("latent.so", maps(self.service.pid))
        self.assertEqual(changed_code(self.service.pid), set())
        self.check_serving(self.service)

    def test_a_shadow_stack(self):
        if platform.machine() != "x86_64":
            self.skipTest("only x86-64 shows it in /proc")
        path = Path(f"/proc/{self.service.pid}/status")
        self.write("status", re.sub(r"x86_Thread_features.*\n", "", path.read_text()) +
                   "x86_Thread_features:\tshstk \nx86_Thread_features_locked:\tshstk wrss \n")
        for words in (["record"], ["record", "--force"], ["check"]):
            self.assertIn("hardware shadow stack",
                          self.latent_with(f"status {path}", *words, status=1))
        self.check_untouched()

    def test_a_root_without_proc(self):
        hide = f"mount -t tmpfs none /proc && mount -t tmpfs none {Path(LATENT).parent}"
        self.service = self.serve("unshare", "-m", "sh", "-c", f"{hide} && exec ./sites b")
        for words in (["check"], ["record", "--duration", "1ms"]):
            done = self.latent(*words, "-p", self.service.pid, status=1)
            self.assertIn("Mount /proc under its root", done.stdout + done.stderr)
        self.check_untouched()

    def limit(self, room):
        """In both versions of the interface, for the root of all groups."""
        (self.dir / "groups/memory").mkdir(parents=True, exist_ok=True)
        for name in ("memory.max", "memory/memory.limit_in_bytes"):
            self.write(f"groups/{name}", f"{(100 + room) << 20}\n")
        self.write("groups/memory.stat", f"anon {60 << 20}\nfile {99 << 20}\nshmem {40 << 20}\n")
        self.write("groups/memory/memory.stat", f"total_rss {60 << 20}\ntotal_shmem {40 << 20}\n")
        return "groups /sys/fs/cgroup"

    def test_a_cgroup_near_its_limit(self):
        for room, options in [(4, []), (100, ["--buffer", "64M"])]:
            self.assertRegex(self.latent_with(self.limit(room), "record", *options, status=1),
                             rf"has {room}(\.0*)? MiB left under its cgroup's memory limit")
        self.check_untouched()
        recorder = self.start("unshare", "-m", "sh", "-c",
                              f"mount --bind {self.limit(32)} && exec \"$@\"", "sh",
                              LATENT, "record", "-p", self.service.pid)
        self.until((self.dir / "trace.latent").exists, "the recording began")
        arena = re.findall(r"(?m)^(\w+)-(\w+) .*memfd:latent ", maps(self.service.pid))
        self.assertIn(sum(int(end, 16) - int(start, 16) for start, end in arena), range(1, 8 << 20))
        self.assertGreater(self.stop_recorder(recorder)["weigh"], 0)
        self.check_clean_end(self.service)


main()
