"""The stopwatch. The peers' environment imports it too, so it needs nothing of ours."""

from time import perf_counter


def timed(work, repeats=1):
    """Return the result of `work()`, and its least seconds."""
    times = []
    for _ in range(repeats):
        start = perf_counter()
        result = work()
        times.append(perf_counter() - start)
    return result, min(times)


def in_turns(*measures, rounds=5):
    """Each measure's best. They take turns, so that a slow minute slows them all."""
    return map(min, zip(*([measure() for measure in measures] for _ in range(rounds)), strict=True))


def duration(seconds):
    if seconds >= 1:
        return f"{seconds:.{1 if seconds < 100 else 0}f} s"
    return f"{seconds * 1e3:.{1 if seconds < 0.01 else 0}f} ms"


def times(ratio):
    return f"{ratio:.{1 if ratio < 20 else 0}f}×"
