"""The benchmarks behind run.py, and what they share."""
