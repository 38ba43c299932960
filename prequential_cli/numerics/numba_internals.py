"""Every use of numba's private interfaces. They are why pyproject.toml caps its version.

They serve two ends. numba optimises each kernel and makes machine code of it, then does both again inside
each of its callers; here only a kernel that Python calls is optimised, which halves the time to compile.

And numba's cache keeps an index that names numbered data files, and writes the index first. After a failed
write it then names the old machine code. Here there is no index. Each entry is one file, whose name is a
digest of all that the code depends on and whose content has a checksum: it is right, or is compiled again.
"""

import hashlib
import operator
import os
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from llvmlite import binding as llvm
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, DefaultPassBuilder
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import find_const, guard
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.core.untyped_passes import GenericRewrites

from prequential_cli.files import atomic_file
from prequential_cli.progress import log

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^(?:from|import) prequential_cli([\w.]*)(?: import (\([^)]*\)|.*))?", re.MULTILINE)
_CHECKSUM_BYTES = 32
_IDLE_SETTINGS = ("NUMBA_CACHE_DIR", "NUMBA_NUM_THREADS")  # they change no machine code


class Kernel(CPUDispatcher):
    """What `numba.njit(**options)(function)` gives, but with our cache, and cheap to call from a kernel."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        # _nrt is always set, or it would be inherited from the first caller. No kernel is called from C.
        self._options = {"nopython": True, "_nrt": True, "no_cfunc_wrapper": True} | options
        super().__init__(
            function, locals={}, targetoptions=dict(self._options), pipeline_class=_KernelCompiler
        )
        self.typingctx._remove_global(self)  # so that callers ask for `_numba_type_`
        try:
            self._cache = _KernelCache(function)
        except RuntimeError:  # numba found no folder that it can write to
            _announce(
                "Compiling, as at every start: set NUMBA_CACHE_DIR to a writable folder to do it only once."
            )

    def compile(self, sig: Any) -> Any:
        context: Any = self.targetctx
        with global_compiler_lock, _only_tidying(context.codegen()):
            return super().compile(sig)

    def __reduce__(self) -> Any:
        return self.py_func.__qualname__  # by name, as a function is

    @cached_property
    def _callee(self) -> Any:
        options = self._options | {"no_cpython_wrapper": True}
        return _Callee(self.py_func, locals={}, targetoptions=options, pipeline_class=_CalleeCompiler)

    @property
    def _numba_type_(self) -> Any:
        return numba.typeof(self._callee)


@contextmanager
def _only_tidying(codegen: Any) -> Iterator[None]:
    """Meanwhile, the functions that numba supplies, such as `max`, go into a `_Library` too."""
    is_outermost = "_library_class" not in vars(codegen)
    codegen._library_class = _Library
    try:
        yield
    finally:
        if is_outermost:
            del codegen._library_class


class _Library(JITCodeLibrary):
    """Code that is only tidied. It is optimised once it has been linked into a kernel."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.run(module, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        pass


class _KernelLibrary(_Library):
    """A kernel that Python calls, with all its callees."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = llvm.Linkage.internal  # so that its unused arguments can go
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.loop_vectorization = True
        options.slp_vectorization = False
        options.loop_unrolling = False  # most of our loops are short, and unrolled they take long to compile
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class _CalleeLibrary(_Library):
    def _finalize_final_module(self) -> None:
        self._finalized = True


@register_pass(mutates_CFG=False, analysis_only=False)
class _SquareByProduct(FunctionPass):
    """x ** 2 as x * x. numba makes a loop of it, which keeps the loop around it from being vectorised."""

    _name = "square_by_product"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for power in block.find_exprs("binop"):
                exponent = power.fn is operator.pow and guard(find_const, state.func_ir, power.rhs)
                if type(exponent) is int and exponent == 2:
                    power.fn = operator.mul
                    power.rhs = power.lhs
        return True


class _Compiler(Compiler):
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(_SquareByProduct, GenericRewrites)
        pipeline.finalize()
        return [pipeline]


class _KernelCompiler(_Compiler):
    def compile_extra(self, func: Callable[..., Any]) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(func)


class _CalleeCompiler(_Compiler):
    """Stops at LLVM's intermediate code, which the caller links into its own."""

    def compile_extra(self, func: Callable[..., Any]) -> Any:
        context = self.state.targetctx
        self.state.library = library = _CalleeLibrary(context.codegen(), func.__qualname__)
        self.state.flags.no_compile = True
        compiled = super().compile_extra(func)
        # numba files a callee under its entry point, which must be a built-in function. It is never called.
        entry_point = list[None]().clear
        context.insert_user_function(entry_point, compiled.fndesc, [library])
        return compiled._replace(entry_point=entry_point)


class _Callee(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """numba would compile a copy for each constant that is passed."""
        unliteral = numba.types.unliteral
        return super().get_call_template(
            tuple(map(unliteral, args)), {name: unliteral(kind) for name, kind in kws.items()}
        )


class _KernelCache(NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._codec = CompileResultCacheImpl(function)
        self._folder = Path(self._codec.locator.get_cache_path())
        self._name = re.sub(r"\W", "_", f"{function.__module__.rpartition('.')[2]}_{function.__qualname__}")
        # Read now, as the code is imported: by the time that it is compiled, the files may have been edited.
        self._source = _source_digest(Path(function.__code__.co_filename))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first load its compiler and SciPy, in a quarter of a second. Cached code needs neither.
        rtsys.initialize(target_context)
        with suppress(OSError):
            stored = self._path(sig, target_context.codegen()).read_bytes()
            payload = stored[_CHECKSUM_BYTES:]
            if hashlib.sha256(payload).digest() == stored[:_CHECKSUM_BYTES]:
                return self._codec.rebuild(target_context, pickle.loads(payload))
        _announce("Compiling for this machine; later runs will start at once.")
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        if not self._codec.check_cachable(data):
            return
        payload = dumps(self._codec.reduce(data))
        with suppress(OSError):  # a full disk costs only the time to compile again
            self._folder.mkdir(parents=True, exist_ok=True)
            for entry in self._folder.glob(f"{self._name}-*.kernel"):
                if self._source not in entry.name:
                    entry.unlink(missing_ok=True)
            with atomic_file(self._path(sig, data.codegen), durable=False) as file:
                file.write(hashlib.sha256(payload).digest() + payload)

    def _path(self, sig: Any, codegen: Any) -> Path:
        code = self._function.__code__
        closure = [cell.cell_contents for cell in self._function.__closure__ or ()]
        facts = (_layout(sig), codegen.magic_tuple(), code.co_firstlineno, code.co_code, _toolchain())
        variant = _digest(repr(facts).encode() + dumps(closure))
        return self._folder / f"{self._name}-{self._source}-{variant}.kernel"


def _layout(kind: Any) -> Any:
    """A signature or a type, with the fields of its named tuples, which numba's names for them leave out."""
    if isinstance(kind, tuple | numba.types.BaseTuple):
        home = getattr(kind, "instance_class", None)
        members: Any = kind
        return repr(home), getattr(kind, "fields", None), [_layout(member) for member in members]
    return str(kind)


@cache
def _toolchain() -> tuple[Any, ...]:
    settings = [item for item in os.environ.items() if item[0].startswith("NUMBA_")]
    versions = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
    return versions, sorted(item for item in settings if item[0] not in _IDLE_SETTINGS)


@cache
def _source_digest(path: Path) -> str:
    """Of a module and all the package's modules that it imports: kernels freeze their constants too."""
    source = path.read_text(encoding="utf-8")
    imported = set()
    for module, names in _IMPORT.findall(source):
        home = _PACKAGE.joinpath(*module.split("."))
        imported |= {home.with_suffix(".py"), *(home / f"{name}.py" for name in re.findall(r"\w+", names))}
    digests = [_source_digest(other) for other in sorted(imported) if other.is_file()]
    return _digest("".join([source, *digests]).encode())


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


@cache
def _announce(message: str) -> None:
    log.info(message)
