import os
import pickle
from pathlib import Path

import pytest
from django.core.exceptions import SuspiciousFileOperation
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, InMemoryStorage, default_storage, storages
from django.test import override_settings

from cowscore_django import effects
from cowscore_django.errors import Conflict, OverLimit


@pytest.fixture(params=["default", "memory", "own"])
def storage(request, tmp_path):
    backends = {"default": FileSystemStorage, "memory": InMemoryStorage}
    named = {name: {"BACKEND": f"django.core.files.storage.{cls.__name__}"} for name, cls in backends.items()}
    with override_settings(MEDIA_ROOT=tmp_path / "media", STORAGES=named):
        storage = FileSystemStorage(tmp_path / "own") if request.param == "own" else storages[request.param]
        storage.save("docs/real.txt", ContentFile(b"real"))
        storage.save("docs/old.txt", ContentFile(b"old"))
        yield storage


def contents(storage):
    return {name: storage.open(f"docs/{name}").read() for name in storage.listdir("docs")[1]}


def test_a_session_sees_its_own_files_and_release_applies_them(step, storage):
    with step():
        assert storage.save("docs/new.txt", ContentFile(b"new" * 5000)) == "docs/new.txt"
        renamed = storage.save("docs/real.txt", ContentFile("text")).removeprefix("docs/")
        storage.save("docs/deep/er.txt", ContentFile(b""))
        storage.delete("docs/old.txt")
    with step():
        with storage.open("docs/real.txt", "a") as file:
            file.write(" and more")
        storage.delete(storage.save("docs/brief.txt", ContentFile(b"gone")))
    expected = {"real.txt": b"real and more", "new.txt": b"new" * 5000, renamed: b"text"}
    with step():
        assert contents(storage) == expected
        assert (storage.size("docs/new.txt"), storage.listdir("docs/deep")) == (15_000, ([], ["er.txt"]))
        assert storage.get_modified_time("docs/new.txt") > storage.get_modified_time("docs/deep/er.txt").replace(
            year=2000
        )
        with pytest.raises(FileNotFoundError):
            storage.open("docs/old.txt")
    assert contents(storage) == {"real.txt": b"real", "old.txt": b"old"}
    assert storage.listdir("docs")[0] == []
    for _ in range(2):  # an outbox may release twice
        step.release("file")
        assert contents(storage) == expected


def test_release_never_overwrites_a_file_that_production_saved_meanwhile(step, storage):
    with step():
        storage.save("docs/report.txt", ContentFile(b"agent"))
    [effect] = step.effects("file")
    assert effects.obstacle(effect) is None
    storage.save("docs/report.txt", ContentFile(b"person"))
    assert "docs/report.txt" in effects.obstacle(effect)
    with pytest.raises(Conflict):
        effects.release(effect)
    assert contents(storage)["report.txt"] == b"person"


def test_a_path_leads_to_a_copy_that_lasts_one_operation(step, tmp_path):
    with override_settings(MEDIA_ROOT=tmp_path), step():
        path = default_storage.path(default_storage.save("a.txt", ContentFile(b"kept")))
        assert Path(path).read_bytes() == b"kept"
    assert (os.path.exists(path), os.listdir(tmp_path)) == (False, [])


def test_what_is_done_by_path_stays_in_the_session(step, tmp_path):
    with override_settings(MEDIA_ROOT=tmp_path):
        for name in ("resized", "removed", "read"):
            default_storage.save(f"docs/{name}", ContentFile(b"real"))
        with step():
            Path(default_storage.path("docs/resized")).write_bytes(b"small")
            Path(default_storage.path("docs/thumbnail")).write_bytes(b"tiny")
            os.remove(default_storage.path("docs/removed"))
            assert not default_storage.exists("docs/removed")
            assert Path(default_storage.path("docs/read")).read_bytes() == b"real"
        assert contents(default_storage) == dict.fromkeys(["resized", "removed", "read"], b"real")
        step.release("file")
        assert contents(default_storage) == {"resized": b"small", "thumbnail": b"tiny", "read": b"real"}


class Renaming(FileSystemStorage):
    def _save(self, name, content):
        return super()._save("by-hash", content)


def test_a_released_file_has_the_name_that_the_rows_were_given(step, tmp_path):
    with step():
        name = Renaming(tmp_path).save("a.txt", ContentFile(b"kept"))
    step.release("file")
    assert (tmp_path / name).read_bytes() == b"kept"


def test_a_name_outside_the_storage_is_refused_as_ever(step, tmp_path):
    with step(), pytest.raises(SuspiciousFileOperation):
        FileSystemStorage(tmp_path / "media").open("../outside.txt", "wb")


def test_a_file_past_the_limit_is_refused(step, tmp_path):
    with override_settings(COWSCORE={"LIMITS": {"megabytes": 0.1}}), pytest.raises(OverLimit, match="big"), step():
        FileSystemStorage(tmp_path).save("big", ContentFile(b"x" * 200_000))


def overwrite(storage, content):
    storage.delete("docs/real.txt")
    storage.save("docs/real.txt", ContentFile(content))


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("change", [lambda storage: overwrite(storage, b"agent"), lambda s: s.delete("docs/real.txt")])
def test_a_newer_file_is_neither_overwritten_nor_deleted(step, storage, change, large, monkeypatch):
    monkeypatch.setattr("cowscore_django.effects.files.versions._LARGEST_READ", 1 if large else 100)
    with step():
        change(storage)
    [effect] = step.effects("file")
    assert effects.obstacle(effect) is None
    overwrite(storage, b"person")
    with pytest.raises(Conflict, match=r"docs/real\.txt, and production has since saved another"):
        effects.release(effect)
    assert contents(storage)["real.txt"] == b"person"


def test_a_release_that_was_cut_short_is_repeated(step, storage):
    with step():
        overwrite(storage, b"agent")
    overwrite(storage, b"ag")
    step.release("file")
    assert contents(storage)["real.txt"] == b"agent"


def test_a_file_may_be_replaced_by_several_operations_and_by_an_older_payload(step, storage):
    for content in (b"one", b"two", b"three"):
        with step():
            overwrite(storage, content)
    assert [effects.obstacle(effect) for effect in step.effects("file")] == [None] * 3
    step.release("file")
    assert contents(storage)["real.txt"] == b"three"
    effect = step.effects("file")[0]
    effect.payload = pickle.dumps({key: value for key, value in pickle.loads(effect.payload).items() if key != "known"})
    effects.release(effect)
    assert contents(storage)["real.txt"] == b"one"
