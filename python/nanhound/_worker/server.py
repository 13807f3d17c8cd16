"""Greets the driver, and answers its calls: one JSON value to a line, on a socket of its own."""

from __future__ import annotations

import json
import mmap
import os
import platform
import sys
import traceback
import warnings
from typing import Any, NoReturn

from .calls import Array, Call, Layout, Unavailable, decode_call
from .complex_calls import array_in, complex_functions, complex_side, outward, run_complex_op
from .framework import Framework, load_framework, missing_module, quieten_frameworks
from .user_file import UserFile

Message = dict[str, Any]


class Backend:
    def __init__(self, name: str, argument: str, memory_file: int) -> None:
        self.file = UserFile(argument) if name == "python" else None
        if self.file:
            self.framework = self.file.framework
        else:
            device, *modes = argument.split(",")
            self.framework = load_framework(name, device or "cpu")
            self.framework.select_modes(modes)
            warnings.simplefilter("ignore")  # of overflows and the like, which are the point here
        self.memory_file = memory_file
        self.memory: mmap.mmap | None = None

    def greeting(self) -> Message:
        file = self.file
        frameworks = file.frameworks.values() if file else [self.framework]
        return {
            "version": f"{self.framework.version} on Python {platform.python_version()}",
            "gpu": next((framework.gpu for framework in frameworks if framework.gpu), None),
            "dtypes": dict.fromkeys(self.framework.dtypes, True),
            "functions": [{"name": it} for it in (file.functions if file else self.framework.ops)],
            "complex_functions": [
                {"name": it}
                for it in (file.functions if file else complex_functions(self.framework))
            ],
            "kernels": [kernel.texts for kernel in file.kernels.values()] if file else [],
            "contract": file.contract if file else None,
        }

    def answer(self, call: Call) -> Message:
        framework = self.file.framework_of(call) if self.file else self.framework
        if self.memory is None or len(self.memory) < call.size:
            self.memory = mmap.mmap(self.memory_file, 0)  # the old one goes with its last array
        try:
            with framework.holding(self.memory, call.size) as memory:
                return self.run(call, framework, memory)
        except BaseException as error:  # a call of sys.exit() is the function's failure too
            is_lacking = framework.lacks(error)
            return {"outcome": "declined" if is_lacking else "failed", "message": describe(error)}

    def run(self, call: Call, framework: Framework, memory: Any) -> Message:
        operands = [
            array_in(memory, it.value, framework) if isinstance(it.value, Layout) else it.value
            for it in call.operands
        ]
        own_promotion = ""
        if not self.file and call.is_on_pairs:
            result = run_complex_op(call, framework, operands)
        elif not self.file:
            result, own_promotion = framework.run_op(call, operands)
        elif call.is_declared and self.file.writes_out(call):
            out = array_in(memory, call.result, framework)
            self.file.kernels[call.name].function(*operands, out=out)
            if call.result.dtype in framework.packed:
                framework.store(memory, call.result, out)
            if call.result.is_complex:  # it may be a copy
                framework.store(memory, call.result, complex_side(framework).split(out))
            return {"outcome": "done"}
        else:
            result = self.file.run(call, operands)
        if result is None:
            raise TypeError(f"{call.name} returned None, and not its result")
        array = framework.as_array(result)
        if mismatch := find_mismatch(array, outward(call.result), framework):
            return mismatch
        if call.result.is_complex:
            array = complex_side(framework).split(array)
        framework.store(memory, call.result, array)
        return {"outcome": "done", "message": own_promotion}


def find_mismatch(array: Array, wanted: Layout, framework: Framework) -> Message | None:
    dtype, shape = framework.dtype_name(array), framework.shape_of(array)
    if (dtype, shape) == (wanted.dtype, wanted.shape):
        return None
    return {
        "outcome": "wrong-shape" if shape != wanted.shape else "wrong-dtype",
        "message": f"it returned {dtype}{shape}, and not {wanted.dtype}{wanted.shape}",
    }


def describe(error: BaseException) -> str:
    """In one line, with the last place that is neither in a package nor in the worker."""
    lines = traceback.format_exception_only(type(error), error)
    # A SyntaxError's quotation comes indented before the message, and notes come after it.
    text = " ".join(next(line for line in lines if not line.startswith(" ")).split())
    places = [(it.filename, it.lineno) for it in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno))
    foreign = (os.path.dirname(__file__), os.path.dirname(os.__file__), "<")
    for path, line in reversed(places):
        if not path.startswith(foreign) and "-packages/" not in path:
            return f"{os.path.basename(path)}:{line}: {text}"
    return text


def send(socket: int, message: Message) -> None:
    for stream in (sys.stdout, sys.stderr):
        if stream and not stream.closed:
            stream.flush()
    text = json.dumps(message, ensure_ascii=False) + "\n"
    with open(socket, "wb", closefd=False) as channel:
        channel.write(text.encode(errors="replace"))


def serve(socket: int, memory_file: int, name: str, argument: str) -> NoReturn:
    """Ends without Python's own shutdown, which is slow and waits for the user's threads."""
    for descriptor in (socket, memory_file):
        os.set_inheritable(descriptor, False)
    quieten_frameworks()
    try:
        backend = Backend(name, argument, memory_file)
    except Unavailable as error:
        send(socket, {"unavailable": str(error)})
    except ModuleNotFoundError as error:
        send(socket, {"unavailable": missing_module(error)})
    except BaseException as error:
        send(socket, {"unavailable": f"loading it failed: {describe(error)}"})
    else:
        send(socket, backend.greeting())
        with open(socket, "rb", closefd=False) as requests:
            for line in requests:
                send(socket, backend.answer(decode_call(json.loads(line))))
    os._exit(0)
