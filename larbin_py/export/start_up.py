"""Two habits of the runtime that cost an export a tenth of its time each."""

import gc


def begin() -> None:
    """Before the imports, which make many objects and no garbage."""
    gc.disable()
    # Once glibc has freed so large a block, it stops giving each page's buffers back to the kernel.
    bytes(8_000_000)


def over() -> None:
    """After the first page, which imports the parsers. Later calls do nothing."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()
