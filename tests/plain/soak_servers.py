"""Debian's PostgreSQL, nginx and Redis: hundreds of attaches under load, and no failed request."""

import os
import pwd
import re
import shutil
import signal
import sys
from pathlib import Path

import harness
import servers

sys.path.append(str(harness.ROOT / "tests" / "attach"))
from attaching import changed_code  # noqa: E402
from loads import PAGE, Loaded, ask_nginx, ask_redis  # noqa: E402

ATTACHES = int(os.environ.get("ATTACHES", "500"))
POSTGRES = next(iter(sorted(Path("/usr/lib/postgresql").glob("*/bin"))), Path("/none"))
# The first of PostgreSQL's own tests, which need nothing that was built from its source.
REGRESSION = ("boolean char name varchar text int2 int4 int8 oid float4 float8 bit numeric txid "
              "uuid enum money rangetypes strings numerology date time timestamp interval").split()


class Stock(Loaded):
    def attach_often(self, pid, *options):
        """Returns the most functions that one recording saw."""
        most = 0
        for done in range(ATTACHES):
            if done % 50 == 0:
                print(done, end=" ", file=sys.stderr, flush=True)
            self.latent("record", "-p", pid, "--duration", "20ms", *options, timeout=300)
            most = max(most, len(+self.calls()))
        self.assertEqual(changed_code(pid), set())
        return most

    def test_redis(self):
        self.need("redis-server")
        server, port = self.start_redis("redis-server")
        with self.load(ask_redis, port):
            self.assertGreater(self.attach_often(server.pid), 50)
        self.end(server, signal.SIGTERM)

    def test_nginx(self):
        self.need("nginx")
        self.write("page.txt", PAGE)
        server, port = self.start_nginx("nginx", workers=2)
        with self.load(ask_nginx, port):
            self.assertGreater(self.attach_often(server.pid, "--tree"), 50)
        self.end(server, signal.SIGQUIT)

    def start_postgres(self, *recorder):
        """It listens on a socket in the test's folder. Returns the process and its user."""
        self.need(str(POSTGRES / "postgres"))
        user = {} if os.getuid() else {"user": "nobody", "group": pwd.getpwnam("nobody").pw_gid}
        self.dir.chmod(0o777)
        self.call(POSTGRES / "initdb", "-D", "data", "-U", "test", "--no-sync", "--no-locale",
                  **user)
        with open(self.dir / "server.log", "w") as log:
            server = self.start(*recorder, POSTGRES / "postgres", "-D", "data", "-F", "-h", "",
                                "-k", self.dir, stdout=log, stderr=log, **user)
        self.client = {"PGHOST": str(self.dir), "PGUSER": "test", "PGDATABASE": "postgres"}
        while self.call(POSTGRES / "pg_isready", env=self.client, status=None).returncode:
            self.assertIsNone(server.poll(), (self.dir / "server.log").read_text())
        return server

    def stop_postgres(self, server):
        os.kill(int((self.dir / "data/postmaster.pid").read_text().split()[0]), signal.SIGINT)
        self.assertEqual(server.wait(timeout=600), 0)
        self.assertNotRegex((self.dir / "server.log").read_text(), "terminated by|PANIC")

    def test_postgres(self):
        server = self.start_postgres()
        self.call(POSTGRES / "pgbench", "-i", env=self.client)
        load = self.start(POSTGRES / "pgbench", "-c", 2, "-R", 500, "-T", 100000,
                          env=self.client)
        self.assertGreater(self.attach_often(server.pid, "--tree"), 200)
        self.latent("record", "-p", server.pid, "--tree", "--snapshot-when", "PortalRun>1us",
                    "--snapshots", 1)
        self.assertGreater(self.calls("trace.1.latent")["PortalRun"], 0)
        self.assertIsNone(load.poll())
        load.kill()
        self.assertNotRegex(load.stderr.read(), "error|abort")
        self.assertNotIn("ERROR", (self.dir / "server.log").read_text())
        self.stop_postgres(server)

    def regression_verdicts(self, source, *recorder):
        server = self.start_postgres(*recorder)
        done = self.call(POSTGRES.parent / "lib/pgxs/src/test/regress/pg_regress", "--use-existing",
                         "--dbname=postgres", f"--bindir={POSTGRES}", f"--inputdir={source}",
                         "test_setup", *REGRESSION, env=self.client, status=None,
                         timeout=servers.HOUR)
        self.stop_postgres(server)
        shutil.rmtree(self.dir / "data")
        return re.findall(r"(?m)^test (\w+) +\.\.\. (\w+)", done.stdout)

    def test_postgresqls_own_tests(self):
        fetched = self.call(harness.ROOT / "scripts" / "debian-source",
                            f"postgresql-{POSTGRES.parent.name}", status=None, timeout=servers.HOUR)
        if fetched.returncode:
            self.skipTest(f"no source of PostgreSQL: {fetched.stderr}")
        source = shutil.copytree(Path(fetched.stdout.strip(), "src/test/regress"),
                                 self.dir / "tests")
        untraced = self.regression_verdicts(source)
        self.assertGreater(sum(verdict == "ok" for _, verdict in untraced), 20, untraced)
        self.assertEqual(self.regression_verdicts(source, harness.LATENT, "record", "-P", "*", "-t",
                                                  "1ms", "--"), untraced)
        self.assertGreater(len(self.calls()), 3000)


harness.main()
