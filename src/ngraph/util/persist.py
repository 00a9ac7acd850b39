"""Folders, downloads and pickles for data sets."""

import os
import urllib.request
from typing import IO, Any

from tqdm import tqdm

from regrad.io import pickles
from regrad.io.files import replacing


def ensure_dirs_exist(path: str) -> str:
    """Make the folder that `path` lies in, and return `path`."""
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    return path


def get_data_cache_or_nothing(subdir: str = "") -> str:
    """A path under $NGRAPH_DATA_CACHE_DIR, or an empty string if that is not set."""
    root = os.environ.get("NGRAPH_DATA_CACHE_DIR")
    return ensure_dirs_exist(os.path.join(root, subdir)) if root else ""


def valid_path_append(path: str, *args: str) -> Any:
    """Make the folder `path`, and return each name joined to it: one path, or a list."""
    folder = os.path.expanduser(path)
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise ValueError(f"{path} is a file. Name a folder.")
    os.makedirs(folder, exist_ok=True)
    joined = [os.path.join(folder, name) for name in args] or [path]
    return joined if len(joined) > 1 else joined[0]


def pickle_load(filepath: IO[bytes]) -> Any:
    """Read a pickle of containers and arrays, also one from Python 2. It runs no code."""
    return pickles.load(filepath, getattr(filepath, "name", None) or "The file")


def fetch_file(url: str, sourcefile: str, destfile: str, totalsz: int | None = None) -> None:
    """Download `url/sourcefile`. An interrupted download leaves no file."""
    address = f"{url.rstrip('/')}/{sourcefile}"
    print(f"Downloading {address} to {destfile}")
    try:
        request = urllib.request.Request(address, headers={"User-Agent": "regrad"})
        with urllib.request.urlopen(request, timeout=60) as response, replacing(destfile) as file:
            promised = int(response.headers.get("Content-Length") or 0)
            with tqdm(total=promised or totalsz, unit="B", unit_scale=True) as bar:
                while chunk := response.read(1 << 20):
                    bar.update(file.write(chunk))
            if file.tell() < promised:
                raise OSError(f"only {file.tell()} of {promised} bytes came")
    except OSError as error:
        raise OSError(
            f"Could not download {address}: {error}. Get the file another way, and put it at "
            f"{destfile}."
        ) from error
