"""The command as a process of its own."""

import atexit
import gc

from silicon.cli import main


def command() -> int:
    # Imports make most of a short command's objects, and searching those for garbage took a seventh of its time.
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)
    return main()


if __name__ == "__main__":
    raise SystemExit(command())
