"""What the tests of installing share."""

import os
import shutil
import subprocess

from harness import ROOT

# For root: the account that owns nothing.
ORDINARY = dict(user=65534, group=65534, extra_groups=[]) if os.getuid() == 0 else {}
# The calls that examples/demo.c makes to next_word().
DEMO_WORDS = 200000


def run(*command, **options):
    """Runs a command outside any test, and returns what it printed."""
    done = subprocess.run([str(word) for word in command], stdin=subprocess.DEVNULL, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
    if done.returncode:
        raise AssertionError(f"{' '.join(done.args)}\n{done.stdout[-6000:]}")
    return done.stdout


def publish(folder):
    """Makes a git repository of the tree as it is now, and returns its URL."""
    shutil.copytree(ROOT, folder, symlinks=True, ignore=lambda parent, names: [
        name for name in names
        if name == ".git" or os.path.exists(os.path.join(parent, name, "CMakeCache.txt"))])
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost",
           "-c", "commit.gpgsign=false"]
    run(*git, "init", "-q")
    run(*git, "add", "-A")
    run(*git, "commit", "-qm", "latent")
    run(*git, "tag", "tested")
    return folder.as_uri()
