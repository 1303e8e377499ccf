"""Describes the C extension to cffi. setup.py builds it as larbin_py._native."""

from pathlib import Path

from cffi import FFI

ffi = FFI()
ffi.cdef(Path("native/dedup.h").read_text())
ffi.set_source(
    "larbin_py._native",
    '#include "dedup.h"',
    sources=["native/dedup.c"],
    include_dirs=["native"],
    depends=["native/dedup.h"],
    extra_compile_args=["-O3", "-std=c11"],
)
