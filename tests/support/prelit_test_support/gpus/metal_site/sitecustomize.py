"""Make a child process seem to run on a Mac with PyObjC. The stand-in is imported only if used."""

import os
import platform
import sys
from importlib.machinery import ModuleSpec


class StandInFinder:
    def find_spec(self, name, path, target=None):
        return ModuleSpec(name, self) if name in ("Metal", "dispatch", "objc") else None

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        vars(module).update(vars(__import__("metal_stand_in").MODULES[module.__name__]))


sys.path.append(os.path.dirname(os.path.dirname(__file__)))
sys.meta_path.append(StandInFinder())
platform.mac_ver = lambda: ("14.4", ("", "", ""), "arm64")
