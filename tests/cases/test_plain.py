"""The cases again, built by the bare compiler. soak_variants.py runs all, with each compiler."""

import os
import platform

import harness
import test_programs

EVERY = bool(os.environ.get("EVERY_CASE"))
# What they try happens after the entry, or takes long.
LEFT_OUT = ("coroutine_", "deep_", "short_threads", "signal_storm", "timer_", "boost_context")
WITH_CLANG = ("awkward_entries", "clang_conventions", "cold_parts_and_clones", "exceptions",
              "return_address_kinds", "tail_call_kinds")


class Checks(test_programs.Checks):
    mode = "plain"
    recorder = ["-P", "*", "-P", "*@libcase", "--"]
    folds = EVERY

    def build(self, cc, *arguments, out="prog"):
        if any(str(word).endswith(".cc") for word in arguments) and "++" not in cc:
            cc = harness.cxx(cc)
        if out == "prog":
            # A function of one or two bytes that ends the section has no room for any jump.
            arguments += (self.write("end.c", "void end_of_text(void) {}"),)
        self.call(cc, "-O2", "-pthread", "-D_GNU_SOURCE", f"-I{harness.SUPPORT}", *arguments,
                  "-o", out)
        return f"./{out}"


class Programs(Checks):
    pass


for path in test_programs.HERE.glob("*/expect"):
    for compiler in harness.COMPILERS:
        name = path.parent.name
        if EVERY or (name in WITH_CLANG if "clang" in compiler else not name.startswith(LEFT_OUT)):
            test_programs.add_case(Programs, compiler, platform.machine(), path.parent)

if __name__ == "__main__":
    harness.main()
