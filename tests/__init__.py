"""The test suite. A regular package, so that no installed `tests` package shadows it."""
