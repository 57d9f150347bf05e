"""Headless browsers for pages in files, with their own use of the network turned off."""

import base64
import contextlib
import fcntl
import json
import os
import select
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

PATIENCE = 200
# The name of each key that is no letter, as Chromium and as WebDriver know it.
KEYS = {"Tab": (9, "\ue004"), "Enter": (13, "\ue006"), "Shift": (16, "\ue008"),
        "Escape": (27, "\ue00c"), "ArrowLeft": (37, "\ue012"), "ArrowUp": (38, "\ue013"),
        "ArrowRight": (39, "\ue014"), "ArrowDown": (40, "\ue015")}
Message = dict[str, Any]


class Browser:
    """Both protocols are requests, replies and events in JSON."""

    program: str

    def __init__(self) -> None:
        self.home = Path(tempfile.mkdtemp(prefix="latent-browser-"))
        self.events: list[Message] = []
        self.session: Message = {}
        self.count = 0
        self.pending = b""
        self.requests = self.replies = -1

    def start(self) -> None:
        raise NotImplementedError

    def resize(self, width: int, height: int) -> None:
        raise NotImplementedError

    def launch(self, *arguments: str, **options: Any) -> None:
        self.process = subprocess.Popen(
            [self.program, "--headless", *arguments, "about:blank"], start_new_session=True,
            env={**os.environ, "HOME": str(self.home), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"},
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
            **options)

    def close(self) -> None:
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        for end in {self.requests, self.replies} - {-1}:
            os.close(end)
        shutil.rmtree(self.home, ignore_errors=True)

    def read_more(self) -> None:
        ready = select.select([self.replies], [], [], PATIENCE)[0]
        more = os.read(self.replies, 1 << 20) if ready else b""
        if not more:
            raise RuntimeError(f"{self.program} has ended or does not answer")
        self.pending += more

    def read_until(self, end: bytes) -> bytes:
        while end not in self.pending:
            self.read_more()
        text, self.pending = self.pending.split(end, 1)
        return text

    def read_message(self) -> bytes:
        raise NotImplementedError

    def frame(self, message: bytes) -> bytes:
        raise NotImplementedError

    def receive(self) -> Message:
        message: Message = json.loads(self.read_message())
        if "method" in message:
            self.events.append(message)
        return message

    def send(self, method: str, **params: Any) -> Message:
        self.count += 1
        request = {"id": self.count, "method": method, "params": params, **self.session}
        os.write(self.requests, self.frame(json.dumps(request).encode()))
        while (reply := self.receive()).get("id") != self.count:
            pass
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply}")
        return dict(reply["result"])

    def seen(self, *methods: str) -> list[Message]:
        return [event["params"] for event in self.events if event["method"] in methods]

    def evaluate(self, expression: str) -> str:
        raise NotImplementedError

    def value(self, expression: str) -> Any:
        """The expression may await, and has the page's modules as `await import(name)`."""
        return json.loads(self.evaluate(f"(async () => JSON.stringify(({expression}) ?? null))()"))

    def navigate(self, address: str) -> None:
        raise NotImplementedError

    def open(self, address: str) -> None:
        """Loads a page afresh, and waits until it is drawn."""
        self.navigate("about:blank")
        self.navigate(address)
        self.value("await import('main') && 0")

    def settle(self) -> None:
        """Scrolling and resizing take effect with the next frame."""
        self.value("await new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def texts(self, selector: str) -> list[str]:
        return list(self.value(
            f"[...document.querySelectorAll({selector!r})].map(e => e.textContent)"))

    def point(self, selector: str, x: float = 5, y: float = 5) -> tuple[int, int]:
        """Scrolls to an element, and returns a place within it."""
        box = self.value(f"(e => (e.scrollIntoView({{block: 'nearest'}}), "
                         f"e.getBoundingClientRect()))(document.querySelector({selector!r}))")
        return round(box["x"] + x), round(box["y"] + y)

    def drag(self, start: tuple[int, int], end: tuple[int, int]) -> None:
        raise NotImplementedError

    def click(self, selector: str, x: float = 5, y: float = 5) -> None:
        place = self.point(selector, x, y)
        self.drag(place, place)

    def travel(self, steps: int) -> None:
        """Back, or forward."""
        self.value("await new Promise(done => {addEventListener('popstate', () => setTimeout(done),"
                   f" {{once: true}}); history.go({steps})}})")


class Chromium(Browser):
    """Driven over its debugging pipe."""

    program = "chromium"
    FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
             "--disable-background-networking", "--disable-component-update",
             "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe"]

    def start(self) -> None:
        theirs_in, self.requests = os.pipe()
        self.replies, theirs_out = os.pipe()

        def place_pipes() -> None:
            ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (theirs_in, theirs_out)]
            for number, end in enumerate(ends, 3):
                os.dup2(end, number)

        self.launch(*self.FLAGS, f"--user-data-dir={self.home}",
                    *(["--no-sandbox"] if os.geteuid() == 0 else []),
                    preexec_fn=place_pipes, close_fds=False)
        os.close(theirs_in)
        os.close(theirs_out)
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Network", "Log":
            self.send(f"{domain}.enable")
        self.send("Page.setLifecycleEventsEnabled", enabled=True)

    def frame(self, message: bytes) -> bytes:
        return message + b"\0"

    def read_message(self) -> bytes:
        return self.read_until(b"\0")

    def resize(self, width: int, height: int) -> None:
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def navigate(self, address: str) -> None:
        loader = self.send("Page.navigate", url=address)["loaderId"]
        while not any(event["name"] == "load" and event["loaderId"] == loader
                      for event in self.seen("Page.lifecycleEvent")):
            self.receive()

    def evaluate(self, expression: str) -> str:
        reply = self.send("Runtime.evaluate", expression=expression, awaitPromise=True)
        if "exceptionDetails" in reply:
            raise RuntimeError(f"{expression}: {str(reply['result'])[:500]}")
        return str(reply["result"]["value"])

    def drag(self, start: tuple[int, int], end: tuple[int, int]) -> None:
        self.send("Input.dispatchMouseEvent", type="mouseMoved", x=start[0], y=start[1])
        for kind, (x, y) in ("Pressed", start), ("Moved", end), ("Released", end):
            self.send("Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, button="left",
                      clickCount=1)

    def wheel(self, place: tuple[int, int], across: int, down: int) -> None:
        self.send("Input.dispatchMouseEvent", type="mouseWheel", x=place[0], y=place[1],
                  deltaX=across, deltaY=down)

    def press(self, *keys: str, shift: bool = False) -> None:
        for key in keys:
            text = "\r" if key == "Enter" else "" if key in KEYS else key
            for kind in "keyDown", "keyUp":
                self.send("Input.dispatchKeyEvent", type=kind, key=key, text=text,
                          windowsVirtualKeyCode=KEYS.get(key, [0])[0], modifiers=8 * shift)

    def screenshot(self) -> bytes:
        """Of the whole page."""
        return base64.b64decode(
            self.send("Page.captureScreenshot", captureBeyondViewport=True)["data"])

    def complaints(self) -> list[Message]:
        return self.seen("Runtime.exceptionThrown", "Log.entryAdded",
                         "Page.javascriptDialogOpening")

    def fetched(self) -> list[str]:
        return [each["request"]["url"] for each in self.seen("Network.requestWillBeSent")]


class Firefox(Browser):
    """Driven by WebDriver BiDi, over a WebSocket on a loopback port of its choice."""

    program = "firefox-esr"
    # Remote control itself turns off updates, telemetry and the like.
    PREFERENCES = {"network.dns.disabled": True, "network.trr.mode": 5,
                   "network.captive-portal-service.enabled": False,
                   "network.connectivity-service.enabled": False, "dom.push.enabled": False,
                   "services.settings.server": "data:,#remote-settings-dummy/v1",
                   "dom.ipc.processPrelaunch.enabled": False, "general.smoothScroll": False}

    def start(self) -> None:
        (self.home / "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n'
            for name, value in self.PREFERENCES.items()))
        self.launch("--profile", str(self.home), "--no-remote", "--remote-debugging-port=0")
        port = self.await_port()
        self.requests = self.replies = socket.create_connection(("127.0.0.1", port)).detach()
        os.write(self.requests, (
            f"GET /session HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nUpgrade: websocket\r\n"
            "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
            f"Sec-WebSocket-Key: {base64.b64encode(bytes(16)).decode()}\r\n\r\n").encode())
        if b" 101 " not in (answer := self.read_until(b"\r\n\r\n")):
            raise RuntimeError(f"{self.program} answered {answer + self.pending!r}")
        self.send("session.new", capabilities={})
        self.tab = {"context": self.send("browsingContext.create", type="tab")["context"]}
        self.send("session.subscribe", contexts=[self.tab["context"]], events=[
            "log.entryAdded", "browsingContext.userPromptOpened", "network.beforeRequestSent"])

    def await_port(self) -> int:
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline and self.process.poll() is None:
            try:
                return int(json.loads(
                    (self.home / "WebDriverBiDiServer.json").read_text())["ws_port"])
            except (FileNotFoundError, ValueError):
                time.sleep(0.1)
        raise RuntimeError(f"{self.program} did not start")

    def frame(self, message: bytes) -> bytes:
        """One frame of text, which a client must mask."""
        size, mask = len(message), 0x5a
        length = bytes([0x80 | size]) if size < 126 else struct.pack(">BH", 0x80 | 126, size)
        return b"\x81" + length + bytes([mask] * 4) + bytes(byte ^ mask for byte in message)

    def read(self, size: int) -> bytes:
        while len(self.pending) < size:
            self.read_more()
        taken, self.pending = self.pending[:size], self.pending[size:]
        return taken

    def read_message(self) -> bytes:
        first, size = self.read(2)
        if size >= 126:
            size = int.from_bytes(self.read(2 if size == 126 else 8), "big")
        return self.read(size) + (b"" if first & 0x80 else self.read_message())

    def resize(self, width: int, height: int) -> None:
        self.send("browsingContext.setViewport", viewport={"width": width, "height": height},
                  **self.tab)

    def navigate(self, address: str) -> None:
        """Firefox's own wait can lose track when the page that is left rewrites its address."""
        self.send("browsingContext.navigate", url=address, wait="none", **self.tab)
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            with contextlib.suppress(RuntimeError):  # the page that was asked has gone
                if self.value("[location.href, document.readyState]") == [address, "complete"]:
                    return
            time.sleep(0.05)
        raise RuntimeError(f"{self.program} did not load {address}")

    def evaluate(self, expression: str) -> str:
        reply = self.send("script.evaluate", expression=expression, awaitPromise=True,
                          target=self.tab)
        if "exceptionDetails" in reply:
            raise RuntimeError(f"{expression}: {reply['exceptionDetails']['text']}")
        return str(reply["result"]["value"])

    def act(self, kind: str, *actions: Message) -> None:
        self.send("input.performActions", actions=[{"type": kind, "id": kind, "actions": actions}],
                  **self.tab)

    def drag(self, start: tuple[int, int], end: tuple[int, int]) -> None:
        moves = [{"type": "pointerMove", "x": x, "y": y} for x, y in (start, end)]
        self.act("pointer", moves[0], {"type": "pointerDown", "button": 0},
                 moves[1], {"type": "pointerUp", "button": 0})

    def wheel(self, place: tuple[int, int], across: int, down: int) -> None:
        self.act("wheel", {"type": "scroll", "x": place[0], "y": place[1],
                           "deltaX": across, "deltaY": down})

    def press(self, *keys: str, shift: bool = False) -> None:
        strokes = [(kind, key) for key in keys for kind in ("keyDown", "keyUp")]
        if shift:
            strokes = [("keyDown", "Shift"), *strokes, ("keyUp", "Shift")]
        self.act("key", *({"type": kind, "value": KEYS[key][1] if key in KEYS else key}
                          for kind, key in strokes))

    def screenshot(self) -> bytes:
        """Of the whole page."""
        return base64.b64decode(
            self.send("browsingContext.captureScreenshot", origin="document", **self.tab)["data"])

    def complaints(self) -> list[Message]:
        return self.seen("log.entryAdded", "browsingContext.userPromptOpened")

    def fetched(self) -> list[str]:
        return [each["request"]["url"] for each in self.seen("network.beforeRequestSent")]
