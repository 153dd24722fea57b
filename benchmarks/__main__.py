"""`python -m benchmarks [NAME ...]` runs the benchmarks named, or all."""

import sys
from importlib import import_module

from benchmarks.harness import Skipped, machine

ALL = ("fits", "inputs", "vision", "photos", "streaming", "forecasts", "events", "topics", "scale")

if __name__ == "__main__":
    print(f"# On {machine()}")
    for name in [name for name in sys.argv[1:] if not name.startswith("-")] or ALL:
        try:
            import_module(f"benchmarks.{name}").main()
        except Skipped as reason:
            print(f"\nSkipped the rest of {name}: {reason}")
