"""Names, types and lines are found wherever gdb finds them, and never in another build's files."""

import ctypes
import re
import shutil

from harness import CLANG, COMPILERS, LATENT, Case, main

SOURCE = """
enum colour { RED, GREEN, BLUE };
struct canvas { long width, height; double left, top, right, bottom; };
volatile long sink;

__attribute__((noinline)) static void paint(enum colour colour, struct canvas *on, long coats)
{
    sink = colour + on->width + coats;
}

int main(void)
{
    struct canvas canvas = { 1 };

    paint(GREEN, &canvas, 4);
}
"""


class DebugFiles(Case):
    def setUp(self):
        super().setUp()
        self.write("paint.c", SOURCE)

    def compile(self, cc, *flags, out="prog"):
        self.latent("cc", cc, "-g", *flags, "-c", "paint.c")
        self.latent("cc", cc, "-Wl,--build-id", *flags, "paint.o", "-o", out)

    def elfutils(self):
        path = re.search(r"libdw\S* => (\S+)", self.call("ldd", LATENT).stdout)[1]
        version = ctypes.CDLL(path).dwfl_version
        version.restype = ctypes.c_char_p
        return float(version(None))

    def record(self, prog="./prog", **env):
        warnings = self.latent("record", "-A", "paint", prog, env=env).stderr
        return self.latent("replay").stdout, warnings

    def assert_found(self, prog="./prog", **env):
        replay, warnings = self.record(prog, **env)
        self.assertRegex(replay, r"paint\(colour=GREEN, on=0x\w+, coats=4\)")
        self.assertEqual(warnings, "")
        self.assertEqual({row["file"][-7:] for row in self.report()["functions"]}, {"paint.c"})

    def assert_missed(self, reason):
        replay, warnings = self.record()
        self.assertIn("paint()", replay)
        self.assertIn(reason, warnings)

    def split(self, debug_file):
        (self.dir / debug_file).parent.mkdir(parents=True, exist_ok=True)
        self.call("objcopy", "--only-keep-debug", "prog", debug_file)
        self.call("strip", "prog")

    def build_id(self):
        return re.search(r"Build ID: (\w+)", self.call("readelf", "-n", "prog").stdout)[1]

    def share(self, common, *link):
        self.need("dwz")
        (self.dir / common).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(self.dir / "prog", self.dir / "twin")
        self.call("dwz", "-m", common, *link, "prog", "twin")

    def test_dwz_relative_link(self):
        for cc in COMPILERS:
            with self.subTest(cc):
                self.compile(cc, "-gdwarf-4")
                self.share("shared/common", "-r")
                self.assert_found()

    def test_dwz_link_from_a_debug_file(self):
        self.compile("gcc")
        self.share("debug/.dwz/common", "-M", "../../.dwz/common")
        self.split(f"debug/.build-id/{self.build_id()[:2]}/{self.build_id()[2:]}.debug")
        self.assert_found(LATENT_DEBUG_DIR="debug")

    def test_build_id_that_is_not_padded(self):
        for linker in filter(shutil.which, ("ld.bfd", "ld.lld", "ld.mold")):
            with self.subTest(linker):
                self.compile("gcc", f"-fuse-ld={linker[3:]}", "-Wl,--build-id=0x" + "1a" * 10)
                self.assert_found()
                self.split(f"debug/.build-id/1a/{'1a' * 9}.debug")
                self.assert_found(LATENT_DEBUG_DIR="debug")

    def test_dwz_file_of_another_build(self):
        self.compile("gcc")
        self.share("common", "-r")
        (self.dir / "prog").rename(self.dir / "kept")
        self.write("paint.c", SOURCE.replace("RED, GREEN", "GREEN, RED"))
        self.compile("gcc")
        self.share("common", "-r")
        (self.dir / "kept").rename(self.dir / "prog")
        self.assert_missed("another build")

    def test_dwo_under_a_prefix_map(self):
        for cc in COMPILERS:
            for prefix in (".", "/nowhere"):
                with self.subTest(cc=cc, prefix=prefix):
                    self.compile(cc, "-gsplit-dwarf", f"-fdebug-prefix-map={self.dir}={prefix}")
                    (self.dir / "moved").mkdir(exist_ok=True)
                    for name in ("prog", "paint.dwo"):
                        (self.dir / name).rename(self.dir / "moved" / name)
                    self.assert_found("moved/prog")

    def test_dwp(self):
        self.need("dwp")
        self.compile("gcc", "-gdwarf-4", "-gsplit-dwarf")
        self.call("dwp", "-o", "prog.dwp", "paint.dwo")
        (self.dir / "paint.dwo").unlink()
        if self.elfutils() >= 0.191:
            self.assert_found()
        else:
            self.assert_missed("needs elfutils 0.191")

    def test_zstd(self):
        self.compile("gcc")
        if self.call("objcopy", "--compress-debug-sections=zstd", "prog", status=None).returncode:
            self.skipTest("objcopy is too old for zstd")
        for place in ("inside", "apart"):
            if place == "apart":
                self.split("prog.debug")
                self.call("objcopy", "--add-gnu-debuglink=prog.debug", "prog")
            with self.subTest(place):
                if self.elfutils() >= 0.189:
                    self.assert_found()
                else:
                    self.assert_missed("needs elfutils 0.189")

    def test_mini_debug_info(self):
        self.need("xz")
        self.compile(CLANG or "gcc", "-rdynamic")
        self.split("mini")
        self.call("objcopy", "--strip-all", "--keep-symbol=paint", "mini")
        self.call("xz", "mini")
        self.call("objcopy", "--add-section=.gnu_debugdata=mini.xz", "prog")
        self.latent("record", "./prog")
        self.assertEqual(self.calls(), {"main": 1, "paint": 1})

    def test_debuginfod(self):
        try:
            ctypes.CDLL("libdebuginfod.so.1")
        except OSError:
            self.skipTest("libdebuginfod is not installed")
        self.compile("gcc")
        self.split(f"server/buildid/{self.build_id()}/debuginfo")
        self.assert_found(DEBUGINFOD_URLS=f"file://{self.dir}/server",
                          DEBUGINFOD_CACHE_PATH=str(self.dir / "cache"))

    def test_unconfirmed_file_is_not_used(self):
        self.compile("gcc", "-Wl,--build-id=none")
        self.split("prog.debug")
        self.latent("record", "./prog")
        self.assertEqual([name[:2] for name in self.calls()], ["0x", "0x"])


if __name__ == "__main__":
    main()
