"""How soon a huge set begins, and what memory its driver takes. The run is stopped at its first shard."""

import sys
import tempfile
import time
from pathlib import Path

import psutil
import typer


def main(space: str, rows: list[int]) -> None:
    print("| Rows | Seconds to the first shard | Driver GB |\n|---|---|---|")
    for count in rows:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            words = "generate", "--space", space, "--out", folder, "--set", f"dataset.samples={count}"
            started, driver = time.perf_counter(), psutil.Popen([sys.executable, "-m", "raybody", *words])
            while driver.poll() is None and not any(Path(folder).glob("train/*.parquet")):
                time.sleep(0.1)
            print(f"| {count:,} | {time.perf_counter() - started:.1f} | {driver.memory_info().rss / 1e9:.2f} |")
            driver.kill()  # its Ray goes with it
            driver.wait()


if __name__ == "__main__":
    typer.run(main)
