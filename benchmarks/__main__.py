"""Run the named jobs, or all of them, and print a Markdown table for each."""

import pkgutil
from argparse import ArgumentParser
from importlib import import_module

from benchmarks import jobs

STATUS_LABELS = {True: "met", False: "**not met**", None: ""}


def main() -> None:
    all_names = [module.name for module in pkgutil.iter_modules(jobs.__path__)]
    parser = ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("job", nargs="*", choices=all_names)
    for name in parser.parse_args().job or all_names:
        job = import_module(f"{jobs.__name__}.{name}")
        print(f"\n### {str(job.__doc__).splitlines()[0].rstrip('.')}\n")
        print("| Job | Measured | Target | |\n|---|---|---|---|")
        for row in job.run():
            print(
                f"| {row.job} | {row.measured} | {row.target} | {STATUS_LABELS[row.met]} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
