"""How a command hears that it should stop."""

import os
import signal
import threading
from collections.abc import Callable, Collection

STOPS = (signal.SIGINT, signal.SIGTERM)


def on_signals(action: Callable[[], None], numbers: Collection[signal.Signals] = STOPS) -> None:
    """From now on each of these signals calls `action`, in a thread of its own.

    A handler would not do. Python runs it only in the main thread, which sleeps on if the signal
    reached another thread or came just before a wait, and which may hold a lock that it needs.
    """
    received, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)  # written to at once, by whichever thread gets the signal
    for number in numbers:
        signal.signal(number, lambda *_: None)

    def listen() -> None:
        while True:
            if os.read(received, 1)[0] in numbers:
                action()

    threading.Thread(target=listen, name="signals", daemon=True).start()
