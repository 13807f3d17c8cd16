"""Meson as a wheel's build runs it: with clang unless CC is set, since only that has libFuzzer."""

import os
import shutil
import sys

if shutil.which("clang"):
    os.environ.setdefault("CC", "clang")
os.execvp("meson", ["meson", *sys.argv[1:]])
