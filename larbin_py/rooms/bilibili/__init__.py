"""Bilibili's unofficial live interface: bytes in, values out, no I/O."""
