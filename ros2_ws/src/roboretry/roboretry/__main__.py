"""The `roboretry` command's entry, which is ready for Ctrl-C before anything slow is imported."""

import gc
import signal
import sys


def main() -> None:
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    try:
        from roboretry import cli

        cli.main()
    except (KeyboardInterrupt, Exception):
        # A compiled library that is interrupted while it loads raises an error of its own.
        if interrupted:
            sys.exit(130)
        raise
    finally:
        gc.freeze()  # Or Python would search all that was imported for garbage before it exits.


if __name__ == "__main__":
    main()
