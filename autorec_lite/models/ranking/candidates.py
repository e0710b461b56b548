"""What `best-ranking` tries: models that err differently, as far as the data's size allows."""

from autorec_lite.data.notices import notice
from autorec_lite.data.ratings import Ratings
from autorec_lite.models.memory import FLOAT_BYTES, free_bytes
from autorec_lite.models.ranking.base import RankingModel
from autorec_lite.models.ranking.ease import EASE
from autorec_lite.models.ranking.factorisation import WMF
from autorec_lite.models.ranking.item_item import SLIM, ItemKNN
from autorec_lite.models.ranking.linear_vae import LinearVAE
from autorec_lite.models.ranking.popularity import Trending
from autorec_lite.models.tuning import untuned

QUICK_INVERSE, LARGEST_INVERSE = 4000, 35_000  # rows: a second, and 5 GB for several minutes
SPARSEST_FOR_VAE = 1 / 400  # its work follows the cells and not the clicks


def candidates(clicks: Ratings) -> list[tuple[RankingModel, float]]:
    """Return each model with its first weight. Only the quick or the strong tune themselves."""
    # Alone on the latest clicks, EASE takes many trials to imitate Trending.
    is_worth_tuning = clicks.times is None or min(clicks.matrix.shape) <= QUICK_INVERSE
    offered = [
        (
            EASE() if is_worth_tuning else untuned(EASE(), clicks),
            8,
            min(clicks.matrix.shape) <= LARGEST_INVERSE,
        ),
        (untuned(LinearVAE(), clicks), 8, clicks.density >= SPARSEST_FOR_VAE),
        (untuned(WMF(), clicks), 4, True),
        (untuned(SLIM(), clicks), 2, True),
        (ItemKNN(), 1, True),
    ]
    if clicks.times is not None:
        offered.append((Trending(), 16, True))
    room, kept, left_out = free_bytes() / FLOAT_BYTES, [], []
    for model, weight, is_quick in offered:
        if is_quick and (needed := model._floats_needed(clicks)) <= room:
            room -= needed
            kept.append((model, float(weight)))
        else:
            left_out.append(f"{type(model).__name__} ({'too large' if is_quick else 'too slow'})")
    if all(isinstance(model, Trending) for model, _ in kept):
        return [(ItemKNN(), 1)]  # the smallest, which will say how much it needs
    if left_out:
        notice(f"The blend leaves out {len(left_out)} of its models here: {', '.join(left_out)}.")
    return kept
