"""A program whose own dl_iterate_phdr() knows only the objects that it started with."""

from attaching import HERE, Attaching
from harness import LATENT, main, system_library


class OwnList(Attaching):
    def test_exceptions_are_still_caught(self):
        archive = system_library("llvm-*/lib/libunwind.a")
        if not archive:
            self.skipTest("LLVM's libunwind is not installed")
        program = self.build("gcc", HERE / "own_list.cc", "-static-libstdc++",
                             f"-Wl,--whole-archive,{archive},--no-whole-archive")
        service = self.serve(program)
        recorder = self.start(LATENT, "record", "-p", service.pid)
        self.until(lambda: self.ask(service) and (self.dir / "trace.latent").exists(),
                   "events came")
        self.assertGreater(self.stop_recorder(recorder)["fail"], 0)
        self.assertIn("dl_iterate_phdr() of its own", self.latent("report").stderr)
        self.check_clean_end(service)


main()
