import os

import pytest

from batchyard import BatchyardError, InputError
from batchyard_jobs.store import Store
from batchyard_jobs.store.credentials import google_credentials
from support.commands import files_in


def test_a_failed_write_keeps_the_old_object(tmp_path, monkeypatch):
    store = Store(tmp_path)
    store.write("object", "old")

    def full_disk(_descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(BatchyardError, match="No space left"):
        store.write("object", "new")
    assert files_in(tmp_path) == {tmp_path / "object": b"old"}


@pytest.mark.parametrize("key", ["../outside", "/outside", "a/../../outside"])
def test_a_name_cannot_leave_the_store(tmp_path, key):
    with pytest.raises(InputError, match="points outside the store"):
        Store(tmp_path / "store").read(key)


@pytest.mark.parametrize("content", ["", "{", "[]", "{}", '{"format_version": "1"}'])
def test_a_damaged_document_is_named(tmp_path, content):
    (tmp_path / "run.json").write_text(content)
    with pytest.raises(InputError, match=r"run\.json is damaged"):
        Store(tmp_path).read_document("run.json", format_version=1)


def test_a_key_that_cannot_be_read_is_not_repeated_in_the_error(monkeypatch):
    monkeypatch.delenv("GOOGLE_OAUTH_ACCESS_TOKEN", raising=False)
    monkeypatch.setenv("GOOGLE_CREDENTIALS", key := "bm90LWEtcmVhbC1rZXk=")
    with pytest.raises(InputError, match="GOOGLE_CREDENTIALS is neither JSON nor a file") as raised:
        google_credentials()
    assert key not in raised.value.report()
