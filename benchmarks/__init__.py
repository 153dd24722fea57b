"""Speed and quality, side by side with peers. `python -m benchmarks` runs them all."""
