"""The portable cases on aarch64, with signed return addresses, under qemu-user."""

import emulated
import harness
import test_plain
import test_programs
from cross import AARCH64

MODEL = f"{emulated.NEWEST_CPU},sve=off,sme=off"
# qemu-user cannot follow an exec. `make test-arm64-system` runs this too.
LEFT_OUT = {"spawn_and_exec"}
# These repeat something for long, which emulation makes longer. soak_aarch64.py runs them.
LONG = {"alternate_stack", "coroutine_crowd", "deep_escapes", "errno_kept", "short_threads"}
# clang's sites, jumps, signed frames and landing pads differ from gcc's.
WITH_CLANG = ["argument_kinds", "coroutines", "exceptions", "long_jumps", "own_return_address",
              "tail_call_kinds"]
WITHOUT_SITES = ["cold_parts_and_clones", "exceptions", "own_return_address", "plugin_reload"]


class Checks(test_programs.Checks):
    flags = ["-mbranch-protection=standard"]
    runner = emulated.emulator(MODEL)
    recorder = emulated.recorder(model=MODEL)

    def setUp(self):
        super().setUp()
        AARCH64.build(self)

    def build(self, cc, *arguments, **options):
        target = AARCH64.clang[1:] if test_programs.family(cc) == "clang" else []
        return super().build(cc, *target, *arguments, **options)


class Programs(Checks):
    def is_also_folded(self, name):
        return name in WITH_CLANG + ["signal_storm"]


class Plain(test_plain.Checks):
    flags, runner = Checks.flags, Checks.runner
    recorder = ["-P", "*@prog", "-P", "*@libcase", *Checks.recorder]

    def setUp(self):
        super().setUp()
        AARCH64.build(self)


for name in WITHOUT_SITES:
    test_programs.add_case(Plain, AARCH64.gcc[0], "aarch64", test_programs.HERE / name)
for path in test_programs.HERE.glob("*/expect"):
    if path.parent.name not in LEFT_OUT | LONG:
        test_programs.add_case(Programs, AARCH64.gcc[0], "aarch64", path.parent)
for name in WITH_CLANG if harness.CLANG else []:
    test_programs.add_case(Programs, harness.CLANG, "aarch64", test_programs.HERE / name)

if __name__ == "__main__":
    harness.main()
