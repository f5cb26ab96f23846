"""Stands in for SGLang's library of GPU kernels: every import succeeds, and every call raises.

SGLang then takes its plain PyTorch paths.
"""

import importlib.abc
import importlib.machinery
import sys
import types
from collections.abc import Callable
from typing import NoReturn


class Kernels(types.ModuleType):
    __path__: list[str] = []

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        # SGLang has its own fallback for scalar_type, which it takes only when that is missing.
        if name.startswith("__") or name == "scalar_type":
            raise AttributeError(name)

        def kernel(*args: object, **kwargs: object) -> NoReturn:
            raise NotImplementedError(f"{self.__name__}.{name}")

        return kernel


class Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name: str, path: object, target: object = None) -> importlib.machinery.ModuleSpec | None:
        if name.split(".")[0] != "sgl_kernel" or name == "sgl_kernel.scalar_type":
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=True)

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> types.ModuleType:
        return Kernels(spec.name)

    def exec_module(self, module: types.ModuleType) -> None:
        pass


sys.meta_path.append(Finder())
