"""Our models, as the benchmarks run them."""

import autorec_lite as al

GIVEN = {
    "ease": {"penalty": 500},
    "slim": {"l2": 250},
    "wmf": {"penalty": 30, "confidence": 3, "rank": 64},
    "item-knn": {"neighbours": 100, "shrinkage": 10},
}


def plain(name, **settings):
    """A preset that has nothing to tune, if it is a linear ranker."""
    return make(name, **GIVEN.get(name, {}) | settings)


def make(name, **settings):
    """The preset on the CPU, with those of the settings that it has."""
    model = al.make_model(name, progress=False)
    settings |= {"device": "cpu"}
    return model.set_params(**{key: settings[key] for key in settings.keys() & model.get_params()})


def epoch_seconds(model, train):
    return model.fit(train).history_["seconds"].diff().median()
