import subprocess
import sys

SCRIPT = """
import importlib, pkgutil, sys
import prelit_abi
for module in pkgutil.iter_modules(prelit_abi.__path__, "prelit_abi."):
    importlib.import_module(module.name)
packages = {name.partition(".")[0] for name in sys.modules}
print(*sorted(name for name in packages if name.startswith(("prelit", "llvm"))))
"""


def test_no_module_imports_the_compiler_or_llvm():
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True)
    assert output.split() == ["prelit_abi", "prelit_cache"]
