"""Types at a real, interactive shell."""

import os
import pty
import re
import select
import subprocess

DONE = "\x01"
# In both, ^T prints the line as it then stands between markers, and clears it.
SETUP = {
    "bash": "source {share}/bash-completion/completions/latent; "
            "bind -x '\"\\C-t\": printf \"\\002%s\\001\" \"$READLINE_LINE\"; READLINE_LINE='",
    "zsh": "fpath=({share}/zsh/site-functions $fpath); autoload compinit; compinit -u -D; "
           "bindkey -e; show() {{ printf '\\002%s\\001' $BUFFER; BUFFER= }}; zle -N show; "
           "bindkey '^T' show",
}
OPTIONS = {"bash": ["--norc", "--noprofile", "-i"], "zsh": ["-f", "-i"]}


class Shell:
    def __init__(self, case, name, share):
        self.terminal, other = pty.openpty()
        case.addCleanup(os.close, self.terminal)
        case.start(name, *OPTIONS[name], stdin=other, stdout=other, stderr=subprocess.STDOUT,
                   env={"TERM": "vt100", "HOME": str(case.dir), "INPUTRC": "/dev/null"},
                   preexec_fn=lambda: os.close(os.open(os.ttyname(0), os.O_RDWR)))
        os.close(other)
        self.type(SETUP[name].format(share=share) + "; printf '\\001'\n")

    def type(self, keys):
        os.write(self.terminal, keys.encode())
        seen = ""
        while DONE not in seen:
            if not select.select([self.terminal], [], [], 120)[0]:
                raise AssertionError(f"the shell does not answer: {seen!r}")
            seen += os.read(self.terminal, 4096).decode(errors="replace")
        return seen

    def complete(self, line):
        """What the line becomes when Tab is pressed."""
        return re.search("\x02(.*)\x01", self.type(f"{line}\t\x14"))[1].rstrip("= ")
