"""Makes `python -m tcore` the same as the `tcore` command."""

from tcore.cli import run_main

if __name__ == "__main__":
    run_main()
