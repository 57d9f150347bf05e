"""A new user's first hour, in a bare Debian that has only make and gcc. It needs root.

The system is made once by debootstrap, from the mirror that this machine's apt uses, and kept in
the build folder. LATENT_FRESH_TEST=1 also runs `make test` there; LATENT_FRESH_TEST=AREA, one area.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

from harness import BUILD, Case, main
from shipping import DEMO_WORDS, publish, run

# The mounts end with the namespace, so removing the folder never reaches through one.
ENTER = """mount -t proc proc "$0/proc"
mount -t devpts -o newinstance,ptmxmode=666 devpts "$0/dev/pts"
exec chroot "$@"
"""


class Fresh(Case):
    def bootstrap(self):
        targets = run("apt-get", "indextargets", "--format", "$(CODENAME) $(REPO_URI)",
                      "Origin: Debian", "Label: Debian", "Identifier: Packages").splitlines()
        if not targets:
            self.skipTest("apt has no Debian mirror")
        suite, mirror = min(targets).split()
        kept = BUILD / f"fresh-{suite}.tar"
        self.root.mkdir()
        if kept.exists():
            run("tar", "-C", self.root, "-xf", kept)
        else:
            run("debootstrap", "--variant=minbase", "--include=make,gcc,libc6-dev", suite,
                self.root, mirror)
            run("tar", "-C", self.root, "-cf", f"{kept}.part", ".")
            os.rename(f"{kept}.part", kept)
        for name in ("etc/hosts", "etc/resolv.conf"):
            shutil.copy(Path("/", name), self.root / name)
        (self.root / "etc/apt/apt.conf.d/90host").write_text(
            run("apt-config", "dump", "Acquire::http", "Acquire::https",
                "Acquire::Check-Valid-Until"))
        (self.root / "usr/sbin/policy-rc.d").write_text("#!/bin/sh\nexit 101\n")
        (self.root / "usr/sbin/policy-rc.d").chmod(0o755)

    def inside(self, script, user="root", **options):
        print(f"{user}$ {script}", flush=True)
        return self.call(
            "unshare", "--mount", "sh", "-ec", ENTER, self.root, f"--userspec={user}:{user}",
            self.root, "env", "-i", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/home/new",
            "sh", "-ec", f"cd; {script}", timeout=3600, stderr=subprocess.STDOUT, **options).stdout

    def packages(self):
        return set(self.inside("dpkg --get-selections").splitlines())

    def test_from_clone_to_package(self):
        self.need("debootstrap", "unshare", "git")
        if os.getuid() or self.call("unshare", "--mount", "true", status=None).returncode:
            self.skipTest("it needs root, and a mount namespace")
        self.root = self.dir / "root"
        self.bootstrap()
        run("chroot", self.root, "useradd", "--create-home", "new")
        run("git", "clone", "-q", publish(self.dir / "origin"), self.root / "home/new/latent")
        bare = self.packages()

        self.assertIn("As root, run: scripts/deps", self.inside("make -C latent", "new", status=2))
        output = self.inside("make -C latent demo")
        self.assertRegex(output, r"(?s)Installing missing packages: [^\n]*cmake.*find_entry")
        self.inside("make -C latent package && cp latent/build/latent*.deb .")

        self.inside("cp latent/examples/demo.c latent/examples/key.c .")
        (self.root / "home/new/latent").rename(self.dir / "away")
        self.inside("dpkg -i latent*.deb && dpkg --verify latent")
        self.inside("latent cc gcc -O2 demo.c -o demo && latent record -- ./demo", "new")
        report = json.loads(self.inside("latent report --format json", "new"))
        self.assertIn(("next_word", DEMO_WORDS),
                      [(row["name"], row["calls"]) for row in report["functions"]])
        self.inside("gcc -O2 key.c -llatent -o key && ./key", "new")
        self.inside("dpkg --purge latent")
        self.assertEqual(self.inside("find /usr -iname '*latent*'"), "")

        (self.dir / "away").rename(self.root / "home/new/latent")
        area = os.environ.get("LATENT_FRESH_TEST")
        if area:
            self.inside(f"make -C latent test AREA={'' if area == '1' else area} >test.log 2>&1 || "
                        "{ grep -A 25 -E '^(FAIL|ERROR):' test.log; tail test.log; exit 1; }")
        self.assertLessEqual(bare, self.packages(), "a package was removed")


if __name__ == "__main__":
    main()
