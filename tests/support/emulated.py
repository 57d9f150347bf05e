"""Recording an aarch64 program under qemu-user, with this machine's own `latent record`."""

from cross import AARCH64

PLAIN_CPU = "neoverse-n1"
# qemu's own algorithm for signing pointers is many times faster than the architecture's.
NEWEST_CPU = "max,pauth-impdef=on"


def emulator(model=PLAIN_CPU, page=None):
    return [*AARCH64.qemu, "-cpu", model, *(["-p", str(page)] if page else [])]


def recorder(**machine):
    """What follows `latent record OPTION...`. The two CPUs do not share a counter."""
    return ["--clock", "monotonic", "--", *emulator(**machine),
            "-E", f"LD_PRELOAD={AARCH64.dir / 'liblatent.so'}"]
