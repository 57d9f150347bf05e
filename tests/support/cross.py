"""Building for another CPU, beside the native build, and running the result under qemu-user."""

import fcntl
import os

from harness import BUILD, CLANG, ROOT, cxx


class Target:
    def __init__(self, cpu, folder):
        self.cpu = cpu
        self.dir = BUILD / folder
        self.gcc = [f"{cpu}-linux-gnu-gcc"]
        self.clang = [CLANG, f"--target={cpu}-linux-gnu"]
        self.qemu = [f"qemu-{cpu}", "-L", f"/usr/{cpu}-linux-gnu"]
        self.shared = [f"-L{self.dir}", "-llatent", f"-Wl,-rpath,{self.dir}"]
        self.static = [self.dir / "liblatent.a"]
        self.built = set()

    def build(self, case, *targets):
        """Builds the library and these CMake targets, or skips the test. Scripts take turns."""
        case.need(self.gcc[0], cxx(self.gcc[0]), self.qemu[0])
        wanted = {"all", *targets}
        if wanted <= self.built:
            return
        self.dir.mkdir(exist_ok=True)
        with open(self.dir / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            case.call("cmake", "-S", ROOT, "-B", self.dir, "-DLATENT_CLI=OFF", "-DLATENT_TESTS=ON",
                      "-DLATENT_WERROR=ON", f"-DCMAKE_TOOLCHAIN_FILE={ROOT}/cmake/{self.cpu}.cmake")
            case.call("cmake", "--build", self.dir, "-j", os.cpu_count(), "--target", *wanted,
                      timeout=550)
        self.built |= wanted

    def run(self, case, *command, model=None, page=None, **options):
        """Runs a program on qemu's CPU `model`, with pages of `page` bytes."""
        return case.call(*self.qemu, *(["-cpu", model] if model else []),
                         *(["-p", page] if page else []), *command, **options)

    def program(self, name):
        """The file of a test, such as text/batch, that CMake has built."""
        area = name.split("/")[0]
        return self.dir / "tests" / area / f"test-{name.replace('/', '-')}"

    def build_tests(self, case, names):
        self.build(case, *(self.program(name).name for name in names))


AARCH64 = Target("aarch64", "arm64")
RISCV64 = Target("riscv64", "riscv64")
