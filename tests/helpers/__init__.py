"""Code that several test modules, the benchmarks and the screenshots share."""
