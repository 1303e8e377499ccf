"""Patterns that the system's PCRE2 compiles to machine code, which reads a page three times as fast as `re`.

The bindings on PyPI are not used: one needs a compiler and headers, and the other installs a README.md and
a setup.py over those in the root of the environment.
"""

import ctypes
import sys
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint32, c_void_p

_LIBRARY = "libpcre2-8.dylib" if sys.platform == "darwin" else "libpcre2-8.so.0"
# From pcre2.h.
_EXTENDED, _JIT_COMPLETE, _GLOBAL = 0x80, 0x1, 0x100


class Replacer:
    """Replaces each match of a verbose pattern."""

    def __init__(self, pattern: bytes, replacement: bytes, max_output: int) -> None:
        """Raises OSError if the system has no PCRE2."""
        library = ctypes.CDLL(_LIBRARY)
        library.pcre2_compile_8.argtypes = (c_char_p, c_size_t, c_uint32, c_void_p, c_void_p, c_void_p)
        library.pcre2_compile_8.restype = c_void_p
        error, place = c_int(), c_size_t()
        self._code = c_void_p(
            library.pcre2_compile_8(pattern, len(pattern), _EXTENDED, byref(error), byref(place), None)
        )
        if not self._code:
            raise ValueError(f"PCRE2 error {error.value} at {pattern[place.value :][:40]!r}")
        # Where the system forbids new machine code this fails, and PCRE2 interprets the pattern.
        library.pcre2_jit_compile_8(self._code, _JIT_COMPLETE)
        self._substitute = library.pcre2_substitute_8
        self._substitute.argtypes = (
            *(c_void_p, c_char_p, c_size_t, c_size_t, c_uint32, c_void_p, c_void_p),
            *(c_char_p, c_size_t, c_void_p, c_void_p),
        )
        self._replacement, self._output = replacement, ctypes.create_string_buffer(max_output)

    def replace(self, subject: bytes) -> bytes | None:
        """None if the output would not fit, or if matching takes too many steps or too much stack."""
        size, replacement = c_size_t(len(self._output)), self._replacement
        matches = self._substitute(
            *(self._code, subject, len(subject), 0, _GLOBAL, None, None),
            *(replacement, len(replacement), self._output, byref(size)),
        )
        return None if matches < 0 else ctypes.string_at(self._output, size.value)
