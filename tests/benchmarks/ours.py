"""Our models, as the benchmarks run them."""

import autorec_lite as al


def make(name, **settings):
    """The preset on the CPU, with those of the settings that it has."""
    model = al.make_model(name, progress=False)
    settings |= {"device": "cpu"}
    return model.set_params(**{key: settings[key] for key in settings.keys() & model.get_params()})


def epoch_seconds(model, train):
    return model.fit(train).history_["seconds"].diff().median()
