"""Prints each table in Markdown, and fails if a cell misses its target."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor

from benchmarks.calibration.tables import Measured, tables


def measure(table: str, row: str, column: int, count: int) -> Measured:
    return tables()[table].rows[row][column](count)


def main() -> None:
    parser = argparse.ArgumentParser(prog="nox -s calibration --", description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"some of {', '.join(tables())}; by default all")
    parser.add_argument("--studies", type=int, default=1000, help="for each cell")
    options, missed = parser.parse_args(), []
    if options.studies < 10 or set(options.tables) - tables().keys():
        parser.error("give at least 10 studies, and only the names of tables")
    with ProcessPoolExecutor() as pool:
        for name in options.tables or tables():
            title, columns, rows = tables()[name]
            cells = {
                row: [pool.submit(measure, name, row, n, options.studies) for n in range(len(each))]
                for row, each in rows.items()
            }
            print(f"\n{title}\n\n|", " | ".join(map(str, columns)), f"|\n{'|---' * len(columns)}|")
            for row, futures in cells.items():
                found = [future.result() for future in futures]
                print("|", " | ".join([row, *(each.text for each in found)]), "|", flush=True)
                missed += [
                    f"{name}, {row}, {column}: {fault}"
                    for column, each in zip(columns[1:], found, strict=True)
                    for fault in each.missed
                ]
    if missed:
        sys.exit("\n".join(["Targets were missed:", *missed]))


if __name__ == "__main__":
    main()
