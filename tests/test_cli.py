import json
import subprocess
import sys
import warnings

import pandas as pd
import pytest

import autorec_lite as al
from autorec_lite import cli
from autorec_lite.data.export import as_text, write_table


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, ratings):
    """Run a command in a folder with ratings.csv and titles.csv. Return status, output, errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(warnings, "showwarning", warnings.showwarning)
    frame = ratings.to_frame()
    frame.assign(user=frame["user"].map("{:03}".format)).to_csv("ratings.csv", index=False)
    ratings.catalogue.to_csv("titles.csv")

    def command(line):
        monkeypatch.setattr(sys, "argv", ["autorec-lite", *line.split()])
        status = 0
        try:
            cli.main()
        except SystemExit as exit:
            status = exit.code
        return status, *capsys.readouterr()

    return command


def test_a_saved_model_serves_a_new_process_without_the_ratings_file(run, ratings, tmp_path):
    assert (
        run("train ratings.csv --titles titles.csv --model ease --set penalty=50 --out m")[0] == 0
    )
    (tmp_path / "ratings.csv").unlink()
    model = al.EASE(penalty=50).fit(ratings.to_clicks(min_per_user=1))
    history = model.train_.item_ids[:2]
    arguments = ["recommend", "m", "--history", "{},{}".format(*history), "-n", "3"]
    printed = subprocess.check_output(
        [sys.executable, "-m", "autorec_lite.cli", *arguments], text=True
    )
    assert printed.strip() == as_text(model.recommend(history, n=3)).strip()


def test_predict_recommend_and_find(run, ratings):
    run("train ratings.csv --titles titles.csv --model biases --out m")
    item = ratings.item_ids[0]
    run(f"predict m --user 007 --item {item},nothing --out p.parquet")
    table, expected = pd.read_parquet("p.parquet"), al.BiasBaseline().fit(ratings).predict(7, item)
    assert table["rating"][0] == pytest.approx(expected[0])
    assert table["cold"].tolist() == [False, True]
    assert len(run("recommend m --user 007 -n 4")[1].splitlines()) == 5
    run("recommend m --all-users -n 2 --out all.csv")
    lists = pd.read_csv("all.csv", dtype={"user": str})
    assert (len(lists), lists["user"][0]) == (2 * ratings.n_users, "001")
    assert "Synthetic Comedy" in run("find m comedy")[1]


def test_titles_filters_reasons_and_new_items(run, ratings, tmp_path):
    run("train ratings.csv --titles titles.csv --model hybrid --out m")
    (tmp_path / "new.csv").write_text('id,title,genres\n901,"Fresh, The",Drama\n902,Stale,Action\n')
    (tmp_path / "stock.txt").write_text("Fresh, The\n902\ngone\n")
    assert run("add-items m new.csv")[0] == 0
    model, (a, b) = al.load_model("m"), ratings.item_ids[:2]
    for line, expected in {
        f"recommend m --history {a},{b} --among @stock.txt --skip-unknown": model.recommend(
            [a, b], among=[901, 902]
        ),
        f"similar m fresh -n 3 --exclude {a}": model.similar(901, n=3, exclude=[a]),
        f"explain m fresh --history {a},{b}": model.explain([a, b], 901),
    }.items():
        assert run(line)[1].strip() == as_text(expected).strip()


def test_a_newcomers_stars_and_the_items_vectors(run, ratings):
    run("train ratings.csv --model biased-mf --set epochs=20 --out m")
    model, (a, b, c) = al.load_model("m"), ratings.item_ids[:3]
    expected = model.predict(history={a: 5, b: 1.5}, items=[c])[0]
    assert f"{expected:.4f}" in run(f"predict m --history {a}=5,{b}=1.5 --item {c}")[1]
    assert f"{expected:.4f}" in run(f"recommend m --history {a}=5,{b}=1.5 --among {c}")[1]
    assert run("vectors m --out v.csv")[0] == run("vectors m --out v.csv")[0] == 0
    assert pd.read_csv("v.csv", index_col="item").shape == model.item_vectors().shape


def test_evaluate_gives_pythons_figures(run, ratings):
    scores = json.loads(run("evaluate ratings.csv --model mean --model biases --json")[1])
    split = al.split_ratings(ratings, validation=0)
    expected = al.evaluate(al.BiasBaseline().fit(split.train), split.test)
    assert scores["biases"]["rmse"] == pytest.approx(expected["rmse"])
    assert "ndcg@100 vs popularity" in run("evaluate ratings.csv --model popularity,ease")[1]


def test_evaluate_splits_by_time_if_it_can_and_says_which(run, ratings):
    ratings.to_frame(times=True).to_csv("dated.csv", index=False)
    _, output, errors = run("evaluate dated.csv --metric mrr@5 --set half_life=0.1 --json")
    split = al.split_by_time(ratings.to_clicks(min_per_user=1), validation=0)
    expected = al.evaluate(al.Trending(half_life=0.1).fit(split.train), split.test, "mrr@5")
    assert list(json.loads(output)) == ["popularity", "trending"]
    assert json.loads(output)["trending"]["mrr@5"] == pytest.approx(expected["mrr@5"])
    assert "Split by time" in errors
    assert "Split at random." in run("evaluate dated.csv --split random")[2]
    assert "for lack of times" in run("evaluate ratings.csv")[2]


@pytest.mark.parametrize(("name", "metric"), [("biases", "mae"), ("popularity", "precision@5")])
def test_evaluate_scores_a_given_test_file(run, split, name, metric):
    for part in ("train", "test"):
        getattr(split, part).to_frame().to_csv(f"{part}.csv", index=False)
    scores = json.loads(run(f"evaluate train.csv --test test.csv --metric {metric} --json")[1])
    train, test = (p if name == "biases" else p.to_clicks(4, 1) for p in (split.train, split.test))
    expected = al.evaluate(al.make_model(name).fit(train), test, metric)[metric]
    assert scores[name][metric] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("evaluate ratings.csv --split time --model biases", "needs times"),
        ("evaluate ratings.csv --metric luck@5", "not 'luck@5'"),
        ("evaluate ratings.csv --model ease --metric rmse", "predicts no ratings"),
        ("train missing.csv --out m", "does not exist"),
        ("train titles.csv --out m", "no column for the user"),
        ("train ratings.csv --model best --out m", "must be one of"),
        ("train ratings.csv --set colour=3 --out m", "colour"),
        ("train ratings.csv --out ratings.csv", "overwrite"),
        ("train ratings.csv --out titles.csv", "not a saved model"),
        ("train ratings.csv --out nowhere/m", "does not exist"),
        ("train ratings.csv --model u-autorec --clicks --out m", "no ratings to predict"),
        ("train ratings.csv --model u-autorec --min-rating 3 --out m", "for ranking models"),
        ("train ratings.csv --model u-autorec --set one_cycle=no --out m", "one_cycle must be"),
        (
            "train ratings.csv --model u-autorec --set weight_decay=abc --out m",
            "weight_decay must be",
        ),
        ("train ratings.csv", "--out"),
        ("recommend ratings.csv --user 1", "not a saved model"),
        ("recommend ratings.csv", "Give one of"),
        ("evaluate ratings.csv --model mean,ease", "different metrics"),
        ("reproduce everything", "study must be one of"),
    ],
)
def test_bad_input_gives_one_line_and_status_2(run, line, cause):
    status, output, errors = run(line)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert cause in errors


def test_notices_and_the_remedies_that_errors_name(run, tmp_path):
    with (tmp_path / "ratings.csv").open("a") as file:
        file.write(",1,3\n")
    line = "train ratings.csv --model dae --set epochs=1 --set checkpoint=2024 --out m"
    assert "--skip-bad-rows" in run(line)[2]
    with warnings.catch_warnings(action="always"):
        status, _, notes = run(f"{line} --skip-bad-rows --timestamp-column none")
    assert (status, (tmp_path / "2024").is_dir()) == (0, True)
    assert "1 of 5,001 rows were skipped" in notes
    assert "Note: A click is a rating of 4 or more" in notes


def test_a_data_sets_name_stands_for_a_file_unless_there_is_such_a_file(run, tmp_path, monkeypatch):
    monkeypatch.setattr(al, "load_dataset", lambda name: al.synthetic_ratings(30, 30, 400))
    assert "400 ratings" in run("train lastfm --model mean --out m")[1]
    assert "none of the options" in run("train lastfm --clicks --model ease --out m")[2]
    (tmp_path / "ratings.csv").rename("lastfm")
    assert "5,000 ratings" in run("train lastfm --model mean --out m")[1]


def test_ctrl_c_leaves_no_file(run, tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("autorec_lite.models.saving.save_file", interrupt)
    assert run("train ratings.csv --model mean --out m")[0] == 130
    assert sorted(path.name for path in tmp_path.iterdir()) == ["ratings.csv", "titles.csv"]


def test_help_loads_no_heavy_library():
    script = "import sys, autorec_lite.cli; print({'numpy', 'pandas', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_text_stays_text(tmp_path):
    table = pd.DataFrame({"item": ["=1+1", "007"], "score": -1.5, "title": ["@é\x1b[2J", None]})
    write_table(table, tmp_path / "out.csv")
    lines = (tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines()
    assert lines[1:] == ['"\'=1+1",-1.5,"\'@é\x1b[2J"', '"007",-1.5,""']
    assert "\x1b" not in as_text(table)
