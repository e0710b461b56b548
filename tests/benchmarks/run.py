"""Run the named benchmarks, or the usual ones, and write their tables into book/speed.md."""

import sys
import warnings
from pathlib import Path

import pandas as pd
import torch

import autorec_lite as al
from autorec_lite.training import has_bfloat16
from epochs import against_dense, beside_a_busy_core, on_avx2, same_accuracy
from features import data_and_commands, each_model
from races import inverse_limit, ranking_races, rating_races
from scale import large_data, wide_data
from tuned import new_items, newcomers, self_tuning

PAGE = Path(__file__).parents[2] / "book" / "speed.md"


def hardware():
    bfloat16 = "with" if has_bfloat16(torch.device("cpu")) else "without"
    processor = f"{torch.cpu.get_capabilities()['cpu_name']} {bfloat16} bfloat16"
    return f"*{processor}, {torch.get_num_threads()} threads, PyTorch {torch.__version__}.*"


BENCHMARKS = (
    against_dense,
    same_accuracy,
    rating_races,
    ranking_races,
    inverse_limit,
    self_tuning,
    new_items,
    newcomers,
    data_and_commands,
    each_model,
    beside_a_busy_core,
    wide_data,
    large_data,
)
ONLY_BY_NAME = (on_avx2,)  # needs another machine


def main(names):
    benchmarks = {benchmark.__name__: benchmark for benchmark in BENCHMARKS + ONLY_BY_NAME}
    if unknown := set(names) - set(benchmarks):
        sys.exit(f"There is no benchmark {unknown.pop()}. Choose from {', '.join(benchmarks)}.")
    warnings.simplefilter("ignore", al.Notice)
    ratings = al.load_movielens("1m")
    for name in names or [benchmark.__name__ for benchmark in BENCHMARKS]:
        torch.manual_seed(0)
        rows = []
        for row in benchmarks[name](ratings):
            print(*row.values(), sep=" | ", flush=True)
            rows.append(row)
        write_table(name, rows)


def write_table(name, rows):
    table = pd.DataFrame(rows).fillna("").to_markdown(index=False, disable_numparse=True)
    table += f"\n\n{hardware()}"
    before, start, rest = PAGE.read_text("utf-8").partition(f"<!-- {name} -->")
    PAGE.write_text(f"{before}{start}\n\n{table}\n\n{rest[rest.index('<!-- end -->') :]}", "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
