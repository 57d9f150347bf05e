"""The runtime is loaded without harm, wherever the threads are."""

import os
import platform
import random
import time
from pathlib import Path

import hazards
from attaching import HERE, changed_code, maps
from harness import LATENT, main


class Loading(hazards.Hazards):
    def test_each_hazard(self):
        program = self.build_hazards("-DOWN_ALLOCATOR")
        for hazard in hazards.HAZARDS:
            with self.subTest(hazard):
                self.attach_afresh(program, hazard, 5)

    def test_a_full_list_of_fork_handlers(self):
        """glibc's list is full at 48 and at 73, and the loader's own handlers make it grow."""
        for count in (48, 73):
            with self.subTest(count):
                program = self.build_hazards("-DOWN_ALLOCATOR", f"-DFORK_HANDLERS={count}")
                self.attach_afresh(program, "allocator", 2)

    def test_a_fixed_executable_with_an_old_hash_table(self):
        program = self.build_hazards("-DOWN_ALLOCATOR", "-no-pie", "-Wl,--hash-style=sysv")
        self.attach_afresh(program, "allocator", 1)

    def test_the_allocator_of_a_sanitizer(self):
        self.attach_afresh(self.build_hazards("-fsanitize=address"), "dlopen", 1)

    def test_a_program_whose_code_fills_its_last_page(self):
        """The borrowed thread's code must not go behind that of a library that may be unloaded."""
        filler = self.write("filler.c", '__asm__(".pushsection .fini; .balign 4096; .rept 1000; '
                                        'nop; .balign 4; .endr; .popsection");')
        self.call("gcc", "-shared", self.write("empty.c", ""), "-o", "empty.so")
        program = self.build_hazards(filler, "-Wl,--no-as-needed", "-lc", "./empty.so")
        service = self.serve(program, "dlerror")
        self.latent("record", "-p", service.pid, "--duration", "1ms")
        self.assertEqual(changed_code(service.pid), set())
        self.assertRegex(Path(f"/proc/{service.pid}/smaps").read_text(),
                         r"r-xp .*/empty.so\n(?:(?!Anonymous).*\n)*Anonymous: +0 kB")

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

    def test_a_c_program_that_has_loaded_a_library_in_cxx(self):
        """As Java and Python do. For a unique symbol, ld.so keeps a second pointer to free()."""
        self.call("g++", "-shared", "-fPIC", "-o", "unique.so", self.write("unique.cc", """
            inline int &count() { static int value; return value; }
            int next() { return ++count(); }"""))
        self.assertIn(" u ", self.call("nm", "-D", "unique.so").stdout)
        opener = self.write("opener.c", """
            #include <dlfcn.h>
            #include <stdlib.h>
            __attribute__((constructor)) static void open_it(void) {
                if (!dlopen("./unique.so", RTLD_NOW))
                    abort();
            }""")
        self.attach_afresh(self.build_hazards(opener), "dlerror", 1)

    def test_a_program_that_has_libc_free_all_at_exit(self):
        """As mtrace() and heap profilers do. libc then frees what ld.so has allocated."""
        tidy = self.write("tidy.c", """
            void __libc_freeres(void);
            __attribute__((destructor)) static void tidy(void) { __libc_freeres(); }""")
        service = self.serve(self.build("gcc", HERE / "plugins.c", tidy))
        self.latent("record", "-p", service.pid, "--duration", "1ms")
        self.check_clean_end(service)

    def test_registers_are_kept_with_and_without_xsave(self):
        if platform.machine() != "x86_64":
            self.skipTest("it sets the registers of x86-64")
        self.need("qemu-x86_64")
        top = HERE.parent.parent
        self.call("gcc", f"-I{top}", top / "loader/arch/x86_64/switch.S", self.write("step.c", """
            int loader_switch(void);
            int loader_give_up(void) { return -1; }
            int loader_step(void) { asm volatile("pxor %xmm9, %xmm9"); return 7; }
            int main(void) {
                long kept = 42;
                asm volatile("movq %0, %%xmm9" : : "r"(kept));
                int result = loader_switch();
                asm volatile("movq %%xmm9, %0" : "=r"(kept));
                return result != 7 || kept != 42;
            }"""), "-o", "switch")
        for cpu in ("qemu64", "max"):
            self.call("qemu-x86_64", "-cpu", cpu, "./switch")

    def test_a_kernel_that_cannot_show_system_calls_is_refused(self):
        old = self.build("gcc", self.write("old.c", """
            #include <errno.h>
            #include <linux/filter.h>
            #include <linux/seccomp.h>
            #include <sys/prctl.h>
            #include <sys/syscall.h>
            #include <unistd.h>
            int main(int argc, char **argv) {
                struct sock_filter filter[] = {
                    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                    BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_ptrace, 0, 3),
                    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 16),
                    BPF_JUMP(BPF_JMP | BPF_JEQ, 0x420e, 0, 1), /* PTRACE_GET_SYSCALL_INFO */
                    BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EIO),
                    BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
                };
                return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
                       prctl(PR_SET_SECCOMP, 2, &(struct sock_fprog){ 6, filter }) ||
                       execv(argv[1], argv + 1);
            }"""), out="old")
        service = self.serve(self.build_hazards(), "allocator")
        result = self.call(old, LATENT, "record", "-p", service.pid, status=1, timeout=60)
        self.assertIn("Linux 5.3", result.stderr)
        self.check_serving(service)
        self.assertEqual(changed_code(service.pid), set())
        self.check_clean_end(service)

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
