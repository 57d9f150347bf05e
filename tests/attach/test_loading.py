"""The runtime is loaded without harm, wherever the threads are."""

import os
import random
import time
from pathlib import Path

import hazards
from attaching import maps
from harness import LATENT, main


class Loading(hazards.Hazards):
    def test_each_hazard(self):
        program = self.build_hazards("-DOWN_ALLOCATOR")
        for hazard in hazards.HAZARDS:
            with self.subTest(hazard):
                self.attach_afresh(program, hazard, 5)

    def test_a_fixed_executable_with_an_old_hash_table(self):
        program = self.build_hazards("-DOWN_ALLOCATOR", "-no-pie", "-Wl,--hash-style=sysv")
        self.attach_afresh(program, "allocator", 1)

    def test_the_allocator_of_a_sanitizer(self):
        self.attach_afresh(self.build_hazards("-fsanitize=address"), "dlopen", 1)

    def test_static_jemalloc(self):
        self.attach_afresh(self.build_with_jemalloc(), "churn", 5)

    def test_hundreds_of_libraries_with_thread_local_data(self):
        self.call("gcc", "-shared", "-fPIC", self.write("own.c", "__thread int own;"), "-o", "own")
        for number in range(300):
            (self.dir / f"{number}.so").write_bytes((self.dir / "own").read_bytes())
        opener = self.write("opener.c", """
            #include <dlfcn.h>
            #include <stdio.h>
            #include <stdlib.h>
            __attribute__((constructor)) static void open_all(void) {
                char name[32];
                for (int i = 0; i < 300; i++)
                    if (sprintf(name, "./%d.so", i) < 0 || !dlopen(name, RTLD_NOW))
                        abort();
            }""")
        self.attach_afresh(self.build_hazards(opener), "allocator", 1)

    def test_a_load_that_fails_leaves_no_error_and_no_more_memory(self):
        service = self.serve(self.build_hazards("-DOWN_ALLOCATOR"), "dlerror")
        self.call("cp", LATENT, ".")
        for library in Path(LATENT).parent.glob("**/*.so*"):
            if library.parent.name == "latent" or library.parent == Path(LATENT).parent:
                broken = self.dir / library.relative_to(Path(LATENT).parent)
                broken.parent.mkdir(parents=True, exist_ok=True)
                broken.write_bytes(library.read_bytes()[:32])
        sizes = []
        for _ in range(3):
            self.assertIn("glibc refused",
                          self.call("./latent", "record", "-p", service.pid, status=1).stderr)
            sizes.append(len(maps(service.pid)))
        self.assertEqual(sizes[0], sizes[-1])
        self.latent("record", "-p", service.pid, "--duration", "1ms")
        self.check_serving(service)
        self.check_clean_end(service)

    def test_a_process_that_starts_ends_or_execs_gets_the_true_reason(self):
        program = self.build("gcc", self.write("brief.c", """
            #include <stdlib.h>
            #include <unistd.h>
            int main(int argc, char **argv) {
                usleep(atoi(argv[1]));
                return argc > 2 ? execv(argv[0], argv) : !getenv("PATH");
            }"""))
        dice, refused = random.Random(11), 0
        for again in [[], ["again"]] * 20:
            service = self.start(program, dice.randrange(12000), *again)
            time.sleep(dice.uniform(0, 0.002))
            result = self.latent("record", "-p", service.pid, "--duration", "1ms", status=None)
            if result.returncode:
                refused += 1
                self.assertRegex(result.stderr,
                                 "started another" if again else "has ended$|is ending|no running")
            if again:
                self.assertIsNone(service.poll())
                os.kill(service.pid, 9)
            else:
                self.assertEqual(service.wait(60), 0)
        self.assertGreater(refused, 0)


main()
