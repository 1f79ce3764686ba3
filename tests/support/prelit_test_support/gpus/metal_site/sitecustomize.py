"""Make a child process seem to run on a Mac with PyObjC. The stand-in is imported only if used."""

import platform
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec


class StandInFinder:
    def find_spec(self, name, path, target=None):
        return ModuleSpec(name, self) if name in ("Metal", "dispatch", "objc") else None

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        stand_in = import_module("prelit_test_support.gpus.metal_stand_in")
        vars(module).update(vars(stand_in.MODULES[module.__name__]))


# The process may belong to another virtual environment, such as asv's, without these helpers.
sys.path.append(__file__.rpartition("/prelit_test_support/")[0])
sys.meta_path.append(StandInFinder())
platform.mac_ver = lambda: ("14.4", ("", "", ""), "arm64")
