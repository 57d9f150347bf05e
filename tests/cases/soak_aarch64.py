"""The portable cases that take long under qemu-user."""

import harness
import test_aarch64
import test_programs
from cross import AARCH64


class Programs(test_aarch64.Checks):
    pass


class Plain(test_aarch64.Plain):
    pass


for path in test_programs.HERE.glob("*/expect"):
    if path.parent.name not in test_aarch64.LEFT_OUT:
        test_programs.add_case(Plain, AARCH64.gcc[0], "aarch64", path.parent)
for name in test_aarch64.LONG:
    test_programs.add_case(Programs, AARCH64.gcc[0], "aarch64", test_programs.HERE / name)

harness.main()
