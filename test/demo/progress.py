"""Prints what changes while a release goes out."""

import re
import time
from collections.abc import Callable

from customers import Customers
from sluice_sandbox import Object, Process, SandboxError
from story import WAVES, Shop

_TIMEOUT = 300.0


class Progress:
    """Attributes: customers, once they are set, have their split shown too."""

    def __init__(self, shop: Shop, controller: Process, receiver: Process) -> None:
        self.customers: Customers | None = None
        self._shop = shop
        self._controller = controller
        self._receiver = receiver
        self._started = time.monotonic()
        self._shown: dict[str, str] = {}
        self._calls_shown = 0

    def follow(self, done: Callable[[], bool]) -> None:
        """Prints changes until done() is true."""
        deadline = time.monotonic() + _TIMEOUT
        while True:
            finished = done()
            self._print_changes()
            if finished:
                return
            if not self._controller.running:
                raise SandboxError(f"the controller exited:\n{self._controller.log_tail()}")
            if time.monotonic() > deadline:
                raise SandboxError(f"the release is stuck:\n{self._controller.log_tail()}")
            time.sleep(0.2)

    def _print_changes(self) -> None:
        calls = self._receiver.log.read_text().split("\n")[:-1]
        for call in calls[self._calls_shown :]:
            self._print("webhook", call)
        self._calls_shown = len(calls)

        states = {wave: self._describe_wave(wave) for wave in WAVES}
        states["traffic"] = self.customers.describe_split() if self.customers else ""
        states["release"] = _describe_release(self._shop.release())
        for subject, state in states.items():
            if state and self._shown.get(subject) != state:
                self._shown[subject] = state
                self._print(subject, state)

    def _describe_wave(self, wave: str) -> str:
        rollout = self._shop.rollout(wave)
        if not rollout or "phase" not in rollout.get("status", {}):
            return ""
        status, steps = rollout["status"], rollout["spec"]["strategy"]["canary"]["steps"]
        pods = " + ".join(f"{n} x {v}" for v, n in sorted(self._shop.pods(wave).items()) if n)
        index = status.get("currentStepIndex", 0)
        if not pods:
            return ""
        if status.get("abort"):
            return f"{pods}, aborted"
        if status["phase"] == "Progressing" and index < len(steps):
            return f"{pods}, step {index + 1} of {len(steps)}: {next(iter(steps[index]))}"
        return f"{pods}, {status['phase']}"

    def _print(self, subject: str, text: str) -> None:
        print(f"{time.monotonic() - self._started:6.1f}s  {subject:<11}{text}", flush=True)


def _describe_release(release: Object) -> str:
    """Keeps the phase and the place from the message. `sluice status` shows the whole of it."""
    phase: str = release.get("phase", "")
    gating = any(wave.get("phase") == "Gating" for wave in release.get("steps", []))
    place = r"wave \d+(?=,)" + (r"(?:, gate \d+ \(.*?\))?" if gating else "")
    places = re.findall(place, release.get("message", ""))
    return f"{phase} at {places[-1]}" if places and phase != "RolledBack" else phase
