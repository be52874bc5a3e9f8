"""Run the benchmarks: `python -m benchmarks [NAME]...`. Each prints its figures beside their baselines."""

import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

module_names = {module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])}
names = sys.argv[1:] or sorted(module_names - {"__main__", "timing", "class_bugs", "class_vocabularies"})
if len(names) == 1:
    benchmark = import_module(f"benchmarks.{names[0]}")
    print(f"\n{names[0]}: {benchmark.__doc__.splitlines()[0]}", flush=True)
    benchmark.main()
else:
    for name in names:  # a child's peak memory starts at its parent's, so each benchmark has its own process
        subprocess.run([sys.executable, "-m", "benchmarks", name], check=True)
