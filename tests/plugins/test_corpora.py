import hashlib
import http.server
import io
import socket
import tarfile
import threading
from functools import partial

import numpy as np
import pytest

import framework
from altitude_corpora import classification, poisson
from altitude_corpora.downloads import Download
from framework import UserError
from support import QUIET, needs_corpus


@pytest.fixture
def data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ALTITUDE_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return tmp_path / "data"


@pytest.fixture
def address(tmp_path):
    (tmp_path / "served.txt").write_text("corpus")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/served.txt"
        server.shutdown()


def test_a_missing_file_is_downloaded_and_a_present_one_used_as_it_is(data_folder, address):
    download = Download("deep/a.txt", address, f"sha256:{hashlib.sha256(b'corpus').hexdigest()}")
    assert download.path().read_text() == "corpus"
    (data_folder / "deep/a.txt").write_text("my own copy")
    assert download.path().read_text() == "my own copy"


def test_a_download_that_fails_its_checksum_is_not_kept(data_folder, address):
    with pytest.raises(UserError, match="fails its checksum"):
        Download("a.txt", address, "sha256:" + "0" * 64).path()
    assert not list(data_folder.iterdir())


def test_without_a_network_the_message_says_which_file_goes_where(data_folder):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match=f"put it at {data_folder}/a.txt"):
            Download("a.txt", f"http://127.0.0.1:{deaf.getsockname()[1]}/a", "md5:0").path()


def test_an_archive_is_read_in_place_and_within_its_limit(data_folder, tmp_path):
    data_folder.mkdir()
    with tarfile.open(data_folder / "aclImdb_v1.tar.gz", "w:gz") as archive:
        for name in (
            "../escape",
            "aclImdb/train/unsup/0_0.txt",
            "aclImdb/train/pos/0_9.txt",
            "aclImdb/test/neg/0_1.txt",
        ):
            member = tarfile.TarInfo(name)
            member.size = 8
            archive.addfile(member, io.BytesIO(b"a<br />b"))
    assert classification.imdb(True, {}) == framework.Splits(
        [("a\nb", "pos")], test=[("a\nb", "neg")]
    )
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["aclImdb_v1.tar.gz"]
    with pytest.raises(UserError, match="unpacked_bytes"):
        classification.imdb(True, {"unpacked_bytes": 10})


def test_generated_documents_have_the_papers_intensities():
    documents = poisson.poisson(600, 0, length=1000, topic_mean=3, seed=0, with_test=False).train
    words = [document.text.split() for document in documents if document.label == "0"]
    assert np.mean([len(w) for w in words]) == pytest.approx(1000, rel=0.01)
    assert np.mean([w.count("w7") for w in words]) == pytest.approx(
        1000 * np.e / (7 * np.e + 493), rel=0.08
    )
    assert np.mean([w.count("w8") for w in words]) == pytest.approx(
        1000 / (7 * np.e + 493), rel=0.12
    )


@needs_corpus("lexnorm2015.tgz")
def test_lookup_gives_the_known_counts_on_wnut():
    metrics = framework.train([*QUIET, "model=lookup", "data=wnut2015"]).metrics
    assert (metrics["test/precision"], metrics["test/recall"]) == (2070 / 2232, 2070 / 2759)


@needs_corpus("movie_reviews.zip")
def test_dropout_on_polarity():
    assert framework.train([*QUIET, "data=polarity"]).metrics["test/accuracy"] >= 0.84
