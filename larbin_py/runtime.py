"""Habits of the runtime that cost a busy process a tenth of its time each. Only the command changes them."""

import gc


def starting() -> None:
    """Before the imports, which make many objects and no garbage."""
    gc.disable()
    # Once glibc has freed so large a block, it stops giving each page's buffers back to the kernel.
    bytes(8_000_000)


def started() -> None:
    """Later calls do nothing."""
    if not gc.isenabled():
        gc.freeze()
        gc.set_threshold(20_000, 20, 100)  # we make many short-lived objects, and few cycles
        gc.enable()
