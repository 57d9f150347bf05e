"""Headless Chromium, driven over its debugging pipe: no port, and no network."""

import base64
import fcntl
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         "--remote-debugging-pipe"]
PATIENCE = 200


class Browser:
    def __init__(self):
        self.home = tempfile.mkdtemp(prefix="latent-chromium-")
        theirs_in, self.requests = os.pipe()
        self.replies, theirs_out = os.pipe()

        def place_pipes():
            ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (theirs_in, theirs_out)]
            for number, end in enumerate(ends, 3):
                os.dup2(end, number)

        self.process = subprocess.Popen(
            [CHROMIUM, *FLAGS, f"--user-data-dir={self.home}",
             *(["--no-sandbox"] if os.geteuid() == 0 else []), "about:blank"],
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
            preexec_fn=place_pipes, close_fds=False, start_new_session=True)
        os.close(theirs_in)
        os.close(theirs_out)
        self.pending, self.events, self.count, self.session = b"", [], 0, {}
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Network", "Log":
            self.send(f"{domain}.enable")

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.requests)
        os.close(self.replies)
        shutil.rmtree(self.home, ignore_errors=True)

    def receive(self):
        while b"\0" not in self.pending:
            ready = select.select([self.replies], [], [], PATIENCE)[0]
            more = ready and os.read(self.replies, 1 << 20)
            if not more:
                raise RuntimeError("Chromium has ended or does not answer")
            self.pending += more
        text, self.pending = self.pending.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def send(self, method, **params):
        self.count += 1
        request = {"id": self.count, "method": method, "params": params, **self.session}
        os.write(self.requests, json.dumps(request).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.count:
            pass
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']}")
        return reply["result"]

    def seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def open(self, path, width=1280, height=1400):
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)
        self.events.clear()
        self.send("Page.setLifecycleEventsEnabled", enabled=True)
        loader = self.send("Page.navigate", url=path.as_uri())["loaderId"]
        while not any(event["name"] == "load" and event["loaderId"] == loader
                      for event in self.seen("Page.lifecycleEvent")):
            self.receive()

    def value(self, expression):
        reply = self.send("Runtime.evaluate", expression=expression, returnByValue=True)
        if "exceptionDetails" in reply:
            raise RuntimeError(f"{expression}: {reply['result']}")
        return reply["result"].get("value")

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll({selector!r})].map(e => e.textContent)")

    def mouse(self, kind, selector, x=5, y=5):
        """kind is Moved, Pressed or Released, and x and y are within the element."""
        box = self.value(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")
        self.send("Input.dispatchMouseEvent", type=f"mouse{kind}", x=box["x"] + x, y=box["y"] + y,
                  button="left", clickCount=1)

    def click(self, selector, x=5, y=5):
        for kind in "Pressed", "Released":
            self.mouse(kind, selector, x, y)

    def screenshot(self):
        return base64.b64decode(self.send("Page.captureScreenshot")["data"])
