import contextlib
import errno
import os
import stat
import subprocess
import sys
import threading

import pytest

from regrad.io import _drafts, files
from regrad.io.files import replacing, write_bytes

WINDOWS = sys.platform == "win32"
with_modes = pytest.mark.skipif(WINDOWS, reason="Windows has no POSIX modes and owners")
on_windows = pytest.mark.skipif(not WINDOWS, reason="only Windows lets a reader lock writers out")


@pytest.fixture
def old(tmp_path):
    (tmp_path / "model").write_bytes(b"old contents")
    return tmp_path / "model"


@pytest.fixture
def ordinary_user(old, monkeypatch):
    """Root may write anything, so it acts as nobody, from inside the folder."""
    if WINDOWS or os.geteuid():
        yield
        return
    monkeypatch.chdir(old.parent)
    monkeypatch.setattr(os.path, "realpath", lambda name: f"./{name}")
    for path in (old, old.parent):
        os.chown(path, 65534, 0)
    os.seteuid(65534)
    yield
    os.seteuid(0)


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def names(path):
    return sorted(os.listdir(path.parent))


@with_modes
@pytest.mark.parametrize("bits", [0o600, 0o640, 0o755])
def test_the_file_and_its_draft_keep_the_mode(old, bits):
    old.chmod(bits)
    with replacing(old) as stream:
        assert mode(stream.fileno()) == bits
        stream.write(b"new")
        assert old.read_bytes() == b"old contents"
    assert (mode(old), old.read_bytes(), names(old)) == (bits, b"new", ["model"])


@with_modes
def test_a_new_file_beside_a_private_one_is_private(old):
    old.chmod(0o600)
    with replacing(beside := old.with_name("beside"), like=old) as stream:
        assert mode(stream.fileno()) == 0o600
    assert mode(beside) == 0o600


def test_a_new_file_follows_the_umask_and_gets_its_folders(old):
    longest = 250 - len(str(old.parent)) if WINDOWS else 255  # There, a whole path has a limit.
    write_bytes(new := old.parent / "a" / "b" / ("n" * longest), b"new")
    assert mode(new) == mode(old)


@with_modes
@pytest.mark.skipif(not WINDOWS and os.geteuid() != 0, reason="gives a file away")
def test_owner_and_group_stay(old):
    os.chown(old, 1234, 5678)
    write_bytes(old, b"new")
    assert (old.stat().st_uid, old.stat().st_gid) == (1234, 5678)


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("data", [b"new", b"new, and longer than before"])
def test_links_stay(old, link, data):
    with contextlib.suppress(OSError):
        link(old, old.with_name("other"))
    if not (other := old.with_name("other")).exists():
        pytest.skip("Windows needs a privilege for symbolic links, and Wine has none")
    write_bytes(other, data)
    assert old.samefile(other) and old.read_bytes() == data and names(old) == ["model", "other"]


@pytest.mark.parametrize("linked", [False, True])
def test_a_full_disk_loses_nothing_and_is_told_with_the_path(old, linked):
    if linked:
        os.link(old, old.with_name("other"))
    before = names(old)
    with pytest.raises(OSError, match="model") as caught, replacing(old) as stream:
        stream.write(b"new")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert caught.value.errno == errno.ENOSPC
    assert old.read_bytes() == b"old contents" and names(old) == before


def test_the_callers_own_error_passes_unchanged(old):
    with pytest.raises(FileNotFoundError, match="absent"), replacing(old):
        old.with_name("absent").read_bytes()


def test_a_copy_in_place_that_is_cut_short_leaves_the_whole_contents(old, monkeypatch):
    def interrupt(source, target):
        raise KeyboardInterrupt

    os.link(old, old.with_name("other"))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt) as caught:
        patch.setattr(files.shutil, "copyfileobj", interrupt)
        write_bytes(old, b"new")
    (spare,) = old.parent.glob("*.saved")
    assert spare.read_bytes() == b"new" and str(spare) in caught.value.__notes__[0]
    write_bytes(old, b"newer")
    assert names(old) == ["model", "other"]


def test_a_file_that_cannot_be_renamed_over_is_written_in_place(old, monkeypatch):
    def busy(source, target, replace=os.replace):
        if target == str(old):
            raise OSError(errno.EBUSY, "Device or resource busy")
        replace(source, target)

    monkeypatch.setattr(os, "replace", busy)
    write_bytes(old, b"new")
    assert old.read_bytes() == b"new" and names(old) == ["model"]


@pytest.mark.skipif(WINDOWS, reason="Windows has no pipes in folders")
def test_a_pipe_stays_a_pipe_and_its_writer_may_seek(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    heard = []
    reader = threading.Thread(target=lambda: heard.append(pipe.read_bytes()), daemon=True)
    reader.start()
    with replacing(pipe) as stream:
        stream.write(b"?ew")
        stream.seek(0)
        stream.write(b"n")
    reader.join(10)
    assert heard == [b"new"] and pipe.is_fifo()


@pytest.mark.skipif(WINDOWS, reason="Windows has no /dev/fd")
def test_a_descriptor_keeps_what_else_is_written_to_it(old):
    with open(old, "wb", buffering=0) as stream:
        stream.write(b"before, ")
        write_bytes(f"/dev/fd/{stream.fileno()}", b"new")
        stream.write(b", after")
    assert old.read_bytes() == b"before, new, after"


def test_a_file_that_is_being_read_can_be_saved(old):
    with open(old, "rb"):
        write_bytes(old, b"new")
    assert old.read_bytes() == b"new" and names(old) == ["model"]


def hold(path):
    """Open it as a spreadsheet does: others may read it, and no more."""
    import _winapi

    handle = _winapi.CreateFile(str(path), _winapi.GENERIC_READ, 1, 0, _winapi.OPEN_EXISTING, 0, 0)
    return lambda: _winapi.CloseHandle(handle)


@on_windows
def test_a_file_that_another_program_locks_is_left_whole_with_advice(old):
    release = hold(old)
    with pytest.raises(PermissionError, match=r"Close it there, or save under another.*model"):
        write_bytes(old, b"new")
    release()
    assert old.read_bytes() == b"old contents" and names(old) == ["model"]


@on_windows
def test_a_save_waits_for_a_scanner_to_let_go_of_its_draft(old, monkeypatch):
    def scanned(source, target, replace=os.replace):
        release = hold(source)
        monkeypatch.setattr(files.time, "sleep", lambda _: release())
        monkeypatch.setattr(os, "replace", replace)
        replace(source, target)

    monkeypatch.setattr(os, "replace", scanned)
    write_bytes(new := old.with_name("new"), b"new")
    assert new.read_bytes() == b"new" and names(old) == ["model", "new"]


def test_the_null_device_takes_anything(tmp_path):
    write_bytes(os.devnull, b"new")
    assert not os.listdir(tmp_path)


def test_a_read_only_file_is_refused(old, ordinary_user, monkeypatch):
    path = old.name if WINDOWS or os.getuid() == 0 else old
    os.chmod(path, 0o444)
    with contextlib.suppress(PermissionError), open(path, "ab"):
        pytest.skip("Wine lets root write to a read-only file")
    with pytest.raises(PermissionError, match="model"):
        write_bytes(path, b"new")
    assert os.path.getsize(path) == len(b"old contents")


@with_modes
def test_a_closed_folder_takes_no_new_file_but_its_files_can_be_saved(old, ordinary_user):
    folder = "." if os.getuid() == 0 else old.parent
    os.chmod(folder, 0o555)
    write_bytes(f"{folder}/model", b"new")
    assert os.path.getsize(f"{folder}/model") == 3
    with pytest.raises(PermissionError) as caught:
        write_bytes(f"{folder}/other", b"new")
    assert caught.value.filename == f"{folder}/other"


@pytest.mark.parametrize("name", ["", "new/", "model/inside"])
def test_what_cannot_be_a_file_is_refused_by_its_name(old, name):
    with pytest.raises(OSError) as caught:
        write_bytes(path := f"{old.parent}/{name}", b"new")
    assert caught.value.filename == path and names(old) == ["model"]


def test_the_next_save_removes_a_killed_writers_draft_but_no_live_ones(old):
    code = "import os, sys; from regrad.io.files import replacing\n"
    code += "with replacing(sys.argv[1]): os.kill(os.getpid(), 9)"
    subprocess.run([sys.executable, "-c", code, old])
    assert len(names(old)) == 2
    if WINDOWS:  # which leaves a closed draft some seconds in which to be renamed
        os.utime(old.with_name(names(old)[0]), (0, 0))
    with replacing(old) as first:
        first.write(b"first")
        write_bytes(old, b"second")
    assert names(old) == ["model"] and old.read_bytes() == b"first"


def test_another_machines_draft_stays_for_a_day(old, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(_drafts.platform, "node", lambda: "elsewhere")
        handle, draft = _drafts.create(str(old.parent), 0o600)
    os.close(handle)
    write_bytes(old, b"new")
    assert os.path.exists(draft)
    os.utime(draft, (0, 0))
    write_bytes(old, b"new")
    assert names(old) == ["model"]
