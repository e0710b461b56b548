"""Run a study's fits in parallel, remembering each one so that a killed run resumes."""

import hashlib
import json
import warnings
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import cloudpickle
import pandas as pd
from joblib import Parallel, delayed

from autorec_lite.data.datasets import cache_folder
from autorec_lite.data.files import atomic_write
from autorec_lite.data.ratings import Ratings
from autorec_lite.data.scale import checked_scale
from autorec_lite.studies.plan import Arm, Fit, Row, build, fits_so_far
from autorec_lite.studies.protocols import run_fit
from autorec_lite.studies.provenance import environment, provenance
from autorec_lite.training import OwnCode, progress_bar, reuse_freed_memory


def run_study(
    arms: Sequence[Arm], dataset: str, ratings: Ratings, jobs: int = -1, label: str = "study"
) -> pd.DataFrame:
    """Return a row for every fit of every arm, running those that are not in the resume cache.

    The fits go through joblib, so `joblib.parallel_config(backend="dask")` sends them to a cluster.
    """
    checked_scale(ratings.values)
    ledger = _Ledger(provenance() | {"data": ratings.fingerprint()}, ratings)
    codes = [OwnCode([build(arm.model, arm.settings), dict(arm.tune)]) for arm in arms]
    hashes = [code.hash[:12] if code.modules else "" for code in codes]
    parallel = Parallel(
        jobs,
        return_as="generator_unordered",
        batch_size=1,
        max_nbytes=None,
        initializer=_start_worker,
        initargs=(sorted(set(hashes) - {""}),),
    )
    with progress_bar(label, 0, show=True) as bar, warnings.catch_warnings(), _sent_whole(codes):
        # joblib replaces a worker whose memory has grown, which loses nothing.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        while True:
            pairs = zip(arms, hashes, strict=True)
            plans = [fits_so_far(arm, dataset, ledger.get, own) for arm, own in pairs]
            waiting = dict.fromkeys(fit for fits in plans for fit in fits if not ledger.get(fit))
            if not waiting:
                break
            bar.total = bar.n + len(waiting) + _finals_to_come(arms, plans)
            bar.refresh()
            attempts = (delayed(_attempt)(fit, ratings, ledger.origin) for fit in waiting)
            for fit, row in parallel(attempts):
                ledger.add(fit, row)
                bar.update()
    tables = [_table(arm, fits, ledger) for arm, fits in zip(arms, plans, strict=True)]
    return pd.concat(tables, ignore_index=True)


class _Ledger:
    """The rows so far. Only successes go to disk, so the next run tries a failed fit again."""

    def __init__(self, origin: Row, ratings: Ratings) -> None:
        self.origin, self.data = origin, ratings.fingerprint(whole=True)
        self.rows: dict[Fit, Row] = {}

    def get(self, fit: Fit) -> Row | None:
        if fit not in self.rows:
            with suppress(FileNotFoundError, ValueError):  # a damaged entry is fitted again
                self.rows[fit] = json.loads(self._path(fit).read_text())
        return self.rows.get(fit)

    def add(self, fit: Fit, row: Row) -> None:
        self.rows[fit] = fit.columns() | self.origin | row
        if row["status"] == "ok":
            self._path(fit).parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(self._path(fit)) as draft:
                draft.write_text(json.dumps(self.rows[fit]))

    def _path(self, fit: Fit) -> Path:
        key = [fit.columns(), self.data, self.origin["code"], self.origin["versions"]]
        name = hashlib.sha256(json.dumps(key).encode()).hexdigest()[:24]
        return cache_folder() / "fits" / f"{name}.json"


def _start_worker(own_code: list[str]) -> None:
    """joblib reuses its workers until this argument changes, and then they import afresh."""
    reuse_freed_memory()


def _sent_whole(codes: Sequence[OwnCode]) -> ExitStack:
    """Send the reader's code as it is loaded here, which its file may no longer be."""
    stack, sent = ExitStack(), cloudpickle.list_registry_pickle_by_value()
    for module in set().union(*(code.modules for code in codes)):
        if module.__name__ not in sent:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
    return stack


def _attempt(fit: Fit, ratings: Ratings, origin: Row) -> tuple[Fit, Row]:
    here = environment()  # on a cluster, another computer's
    sent_back = replace(fit, recipe=None)
    try:
        if differing := [name for name in ("code", "versions") if here[name] != origin[name]]:
            raise RuntimeError(f"The worker's {differing[0]} and the caller's are not the same.")
        return sent_back, {"status": "ok", "hardware": here["hardware"]} | run_fit(fit, ratings)
    except Exception as error:  # one bad fit must not cost the hours spent on the others
        return sent_back, {"status": "failed", "error": f"{type(error).__name__}: {error}"}


def _finals_to_come(arms: Sequence[Arm], plans: list[list[Fit]]) -> int:
    pairs = zip(arms, plans, strict=True)
    return sum(arm.n_splits for arm, fits in pairs if fits[-1].stage == "tune")


def _table(arm: Arm, fits: list[Fit], ledger: _Ledger) -> pd.DataFrame:
    table = pd.DataFrame([{"arm": arm.label} | ledger.rows[fit] for fit in fits])
    if "validation_rmse" in table:
        # A refit has no validation ratings left, so it carries the score that won it its place.
        winner = table[table["stage"] == "tune"].iloc[-1]
        for column in ("validation_rmse", "validation_mae"):
            table.loc[table["stage"] == "final", column] = winner[column]
    return table
