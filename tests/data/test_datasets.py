"""The files here are made up. Only their layout is the real sets'."""

import hashlib
import io
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import autorec_lite as al
from autorec_lite.data import datasets

TITLE = 'Café: "Noir", Le (1990)'
DAT = {"ratings.dat": "1::7::4::9\n2::7::3::9\n", "movies.dat": f"7::{TITLE}::Drama|War\n"}
CSV = {
    "ratings.csv": "\ufeffuserId,movieId,rating,timestamp\r\n1,7,4,9\r\n2,7,3,9\r\n",
    "movies.csv": '\ufeffmovieId,title,genres\r\n7,"Caf&#233;: ""Noir"", Le (1990)",Drama|War\r\n',
}
TABS = {
    "u.data": "1\t7\t4\t9\n2\t7\t3\t9\n",
    "u.item": f"7|{TITLE}|||x|0|1|1\n",
    "u.genre": "unknown|0\nDrama|1\nWar|2\n\n",
}
FILES = {"100k": TABS, "1m": DAT, "10m": DAT, "20m": CSV, "latest-small": CSV}


def archive_of(name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for file, text in FILES[name].items():
            data = text.encode("latin-1" if name in ("100k", "1m") else "utf-8")
            archive.writestr(f"{datasets.SOURCES[name].folder}/{file}", data)
    return buffer.getvalue()


ARCHIVE = archive_of("1m")
LINES = b"2 0 2\n1 0\n"


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch, empty_cache):
    """A stand-in for every host, on loopback, beside an empty $AUTOREC_DATA and an empty cache."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            mock.requests += 1
            status, body, length = mock.reply
            self.send_response(status)
            self.send_header("Content-Length", str(length or len(body)))
            self.end_headers()
            self.wfile.write(body)

    mock = HTTPServer(("127.0.0.1", 0), Handler)
    mock.requests, mock.reply = 0, (200, ARCHIVE, None)
    threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
    for name, source in datasets.SOURCES.items():
        body = ARCHIVE if source.archive else LINES
        hashes = dict.fromkeys(source.hashes, hashlib.sha256(body).hexdigest())
        local = replace(source, address=f"http://127.0.0.1:{mock.server_port}", hashes=hashes)
        monkeypatch.setitem(datasets.SOURCES, name, local)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "own").mkdir()
    monkeypatch.setenv("AUTOREC_DATA", str(tmp_path / "own"))
    yield mock
    mock.shutdown()
    mock.server_close()


@pytest.mark.parametrize("unpacked", [False, True])
@pytest.mark.parametrize("name", FILES)
def test_every_set_loads_with_its_titles_intact(tmp_path, server, name, unpacked):
    if unpacked:
        zipfile.ZipFile(io.BytesIO(archive_of(name))).extractall(tmp_path / "own")
    else:
        (tmp_path / "own" / f"ml-{name}.zip").write_bytes(archive_of(name))
    before = sorted(tmp_path.rglob("*"))
    ratings = al.load_movielens(name)
    assert ratings.to_frame().to_numpy().tolist() == [[1, 7, 4], [2, 7, 3]]
    assert ratings.catalogue.loc[7].tolist() == [TITLE, "Drama|War"]
    assert (server.requests, sorted(tmp_path.rglob("*"))) == (0, before)


def test_a_download_goes_to_the_cache_and_happens_once(tmp_path, server):
    assert len(al.load_movielens("1m")) == len(al.load_movielens("1m")) == 2
    assert server.requests == 1
    assert not list((tmp_path / "own").iterdir())


@pytest.mark.parametrize(
    "reply",
    [
        (503, b"busy", None),
        (200, ARCHIVE[:100], None),
        (200, ARCHIVE[:100], len(ARCHIVE)),
        (200, b"<html>Sign in</html>", None),
    ],
    ids=["error", "half a zip", "cut off", "html"],
)
def test_a_failed_download_caches_nothing_and_says_what_to_do(server, empty_cache, reply):
    server.reply = reply
    with pytest.raises(OSError, match=r"ml-1m\.zip by hand.*AUTOREC_DATA") as failure:
        al.load_movielens("1m")
    assert failure.value.__context__ is None  # or Python would print its traceback too
    assert not list(empty_cache.glob("*"))


def test_a_zip_in_the_working_folder_is_found(tmp_path, monkeypatch, server):
    (tmp_path / "ml-1m.zip").write_bytes(ARCHIVE)
    monkeypatch.chdir(tmp_path)
    assert (len(al.load_movielens("1m")), server.requests) == (2, 0)


def pairs(ratings):
    return ratings.to_frame()[["user", "item"]].to_numpy().tolist()


def test_a_set_of_loose_files_is_downloaded_whole_and_once(server, empty_cache):
    server.reply = (200, LINES, None)
    assert pairs(al.load_dataset("citeulike")) == [[0, 0], [0, 2], [1, 0]]
    assert al.load_dataset("citeulike").sheet["tags"].tolist() == ["2 0 2|", "2 0 2"]
    assert pairs(al.load_dataset("gowalla")) == [[1, 0], [2, 0], [2, 2]]
    (empty_cache / "gowalla" / "test.txt").unlink()
    assert len(al.load_dataset("gowalla", part="test")) == len(al.load_dataset("citeulike"))
    assert server.requests == 6
    server.reply = (200, b"<html>", None)
    with pytest.raises(
        OSError, match=r"checksum.*movies\.dat by hand, into a folder movietweetings"
    ):
        al.load_dataset("movietweetings")
    with pytest.raises(ValueError, match="no part 'test'"):
        al.load_dataset("citeulike", part="test")


def test_lastfms_zip_has_no_folder_and_its_plays_are_clicks(tmp_path):
    with zipfile.ZipFile(tmp_path / "own" / "hetrec2011-lastfm-2k.zip", "w") as archive:
        archive.writestr("user_artists.dat", "userID\tartistID\tweight\r\n2\t7\t130\r\n2\t8\t1\r\n")
        archive.writestr("artists.dat", 'id\tname\turl\r\n7\t"Odd" Né\tx\r\n8\tNone\tx\r\n')
    plays = al.load_dataset("lastfm")
    assert (plays.values.tolist(), plays.catalogue["title"].tolist()) == (
        [1, 1],
        ['"Odd" Né', "None"],
    )


def test_a_broken_copy_is_named(tmp_path):
    (tmp_path / "own" / "ml-1m.zip").write_bytes(ARCHIVE[:100])
    with pytest.raises(ValueError, match=r"ml-1m\.zip is not a whole copy"):
        al.load_movielens("1m")


def test_an_unknown_name_lists_the_sets():
    with pytest.raises(ValueError, match="100k, 1m, 10m, 20m, latest-small"):
        al.load_movielens("2m")


def test_movielens_tags_load_where_the_set_has_them(tmp_path):
    zipfile.ZipFile(io.BytesIO(archive_of("20m"))).extractall(tmp_path / "own")
    tags = 'userId,movieId,tag,timestamp\n1,7,Sad,0\n2,7,"war, long",0\n2,7,sad,0\n'
    (tmp_path / "own" / "ml-20m" / "tags.csv").write_text(tags)
    assert al.load_movielens("20m").catalogue["tags"].tolist() == ["sad|war, long"]
