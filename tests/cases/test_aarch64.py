"""The portable cases on aarch64, with signed return addresses, under qemu-user."""

import emulated
import harness
import test_programs
from cross import AARCH64

MODEL = f"{emulated.NEWEST_CPU},sve=off,sme=off"
# qemu-user cannot follow an exec. `make test-arm64-system` runs this too.
LEFT_OUT = {"spawn_and_exec"}


class Programs(test_programs.Checks):
    flags = ["-mbranch-protection=standard"]
    runner = emulated.emulator(MODEL)
    recorder = emulated.recorder(model=MODEL)

    def setUp(self):
        super().setUp()
        AARCH64.build(self)


for path in test_programs.HERE.glob("*/expect"):
    if path.parent.name not in LEFT_OUT:
        test_programs.add_case(Programs, AARCH64.gcc[0], "aarch64", path.parent)

if __name__ == "__main__":
    harness.main()
