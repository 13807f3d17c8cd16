"""Drives a headless Chromium over its DevTools pipe, on files of our own."""

import base64
import fcntl
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

CHROMIUM = shutil.which("chromium")

# No name resolves, so neither a page nor the browser's own services can reach a network.
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-first-run",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-extensions",
    "--disable-dev-shm-usage",
    "--hide-scrollbars",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    # Containers seldom have the user namespaces that the sandbox needs.
    "--no-sandbox",
]
KEY_CODES = {"Enter": 13, "PageDown": 34, "ArrowLeft": 37, "ArrowRight": 39, "ArrowDown": 40}


class Browser:
    """One tab. `problems` and `requests` are those of the page that was opened last."""

    def __init__(self) -> None:
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        their_input, our_output = os.pipe()
        our_input, their_output = os.pipe()
        # It reads descriptor 3 and writes 4, so its ends are first moved clear of those.
        ends = [fcntl.fcntl(end, fcntl.F_DUPFD, 10) for end in (their_input, their_output)]
        redirect = f'exec "$@" 3<&{ends[0]} 4>&{ends[1]}'
        self.process = subprocess.Popen(
            ["bash", "-c", redirect, "-", CHROMIUM, *FLAGS, f"--user-data-dir={self.profile.name}"],
            pass_fds=ends,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        for end in (their_input, their_output, *ends):
            os.close(end)
        self.input, self.output = os.fdopen(our_input, "rb"), os.fdopen(our_output, "wb")
        self.unread = b""
        self.count = 0
        self.is_loaded = False
        self.session: dict[str, str] = {}
        self.problems: list[Any] = []
        self.requests: list[str] = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self) -> None:
        self.output.close()  # which tells it to exit
        self.process.wait()
        self.input.close()
        self.profile.cleanup()

    def receive(self) -> dict[str, Any]:
        while b"\0" not in self.unread:
            chunk = self.input.read1(1 << 20)
            if not chunk:
                raise RuntimeError("Chromium has exited")
            self.unread += chunk
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        method = message.get("method")
        if method == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        elif method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.problems.append(message["params"])
        elif method == "Page.javascriptDialogOpening":
            raise RuntimeError(f"the page opened a dialog: {message}")
        self.is_loaded |= method == "Page.loadEventFired"
        return message

    def call(self, method: str, **parameters: Any) -> dict[str, Any]:
        self.count += 1
        request = {"id": self.count, "method": method, "params": parameters, **self.session}
        self.output.write(json.dumps(request).encode() + b"\0")
        self.output.flush()
        while (message := self.receive()).get("id") != self.count:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def open(
        self,
        page: Path,
        anchor: str = "",
        width: int = 1280,
        dark: bool = False,
        scripts: bool = True,
    ) -> None:
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.call("Emulation.setEmulatedMedia", features=[scheme])
        self.call("Emulation.setScriptExecutionDisabled", value=not scripts)
        self.problems, self.requests, self.is_loaded = [], [], False
        # The query makes each opening a fresh load, even of the same page.
        self.call("Page.navigate", url=f"{page.resolve().as_uri()}?{self.count}{anchor}")
        while not self.is_loaded:
            self.receive()

    def evaluate(self, expression: str) -> Any:
        answer = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        if "exceptionDetails" in answer:
            raise RuntimeError(f"{expression}: {answer['result'].get('description')}")
        return answer["result"].get("value")

    def settle(self) -> None:
        """Waits until the page has handled its events and been laid out."""
        self.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def texts(self, selector: str) -> list[str]:
        """Of the elements that match and can be seen."""
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})]"
            ".filter((it) => it.checkVisibility()).map((it) => it.innerText ?? it.textContent)"
        )

    def box(self, selector: str) -> dict[str, float]:
        """Where the first match is in the window, once it has been scrolled to."""
        return self.evaluate(
            f"{{ const it = document.querySelector({json.dumps(selector)});"
            "it.scrollIntoView({block: 'center'}); it.getBoundingClientRect().toJSON() }"
        )

    def click(self, selector: str, across: float = 0.5, down: float = 0.5) -> None:
        box = self.box(selector)
        place = {"x": box["x"] + across * box["width"], "y": box["y"] + down * box["height"]}
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)
        self.settle()

    def press(self, *keys: str) -> None:
        for key in keys:
            text = key if len(key) == 1 else "\r" if key == "Enter" else ""
            stroke = {"key": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **stroke)
            self.call("Input.dispatchKeyEvent", type="keyUp", **stroke)
        self.settle()

    def screenshot(self, path: Path, top: float = 0, height: float | None = None) -> None:
        """Of the whole page, or of a band across it."""
        size = self.call("Page.getLayoutMetrics")["cssContentSize"]
        clip = {**size, "y": top, "height": min(height or 1e9, size["height"] - top), "scale": 1}
        picture = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        path.write_bytes(base64.b64decode(picture["data"]))
