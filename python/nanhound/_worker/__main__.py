"""Started by lib/backends/python/interpreter.c, as: __main__.py SOCKET MEMORY BACKEND ARGUMENT

It loads the package that it lies in by its path, so that no other release of nanhound takes its
place, and nothing else in that package's parent folder can be imported by accident.
"""

import importlib
import importlib.util
import sys
from pathlib import Path


def main() -> None:
    folder = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != folder]
    spec = importlib.util.spec_from_file_location("nanhound", folder.parent / "__init__.py")
    assert spec and spec.loader
    sys.modules["nanhound"] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    socket, memory, backend, argument = sys.argv[1:]
    if backend == "verify":  # the command of that name, which is no backend
        importlib.import_module("nanhound._grading.server").serve(int(socket), int(memory))
    server = importlib.import_module("nanhound._worker.server")
    server.serve(int(socket), int(memory), backend, argument)


if __name__ == "__main__":
    main()
