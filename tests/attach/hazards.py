"""First attaches to services in which a careless dlopen() would hang."""

import select
from glob import glob

from attaching import HERE, Attaching, changed_code

PLUGIN = ("void register_plugin(void);\n"
          "__attribute__((constructor)) static void start(void) { register_plugin(); }\n")
HAZARDS = ("allocator", "mutex", "fork", "handler", "dlopen", "dlopens", "phdr", "phdrs", "timer",
           "dlerror", "threads")


class Hazards(Attaching):
    def build_hazards(self, *flags):
        self.call("gcc", "-shared", "-fPIC", self.write("plugin.c", PLUGIN), "-o", "hazard.so")
        program = self.build("gcc", "-rdynamic", HERE / "hazards.c", *flags)
        self.call("strip", program)
        return program

    def build_with_jemalloc(self):
        archives = glob("/usr/lib/*/libjemalloc_pic.a")
        if not archives:
            self.skipTest("libjemalloc-dev is not installed")
        return self.build_hazards(archives[0], "-lm", "-ldl", "-lstdc++")

    def ask(self, service):
        self.tell(service, "")
        self.assertTrue(select.select([service.stdout], [], [], 60)[0], "the service hangs")
        answer = service.stdout.readline()
        return int(answer or self.fail("the service has ended: " + service.stderr.read()))

    def attach_afresh(self, program, hazard, times):
        for _ in range(times):
            service = self.serve(program, hazard)
            self.latent("record", "-p", service.pid, "--duration", "1ms", timeout=120)
            self.check_serving(service)
            self.assertEqual(changed_code(service.pid, but=["hazard.so"]), set())
            self.check_clean_end(service)
