"""LibriSpeech's recordings, as a manifest of audio files and their transcripts."""

import os
import tarfile
import tempfile
from pathlib import Path

from ngraph.frontends.neon.data._files import located, reading
from regrad.io.files import replacing
from regrad.io.text import read_text

_PARTS = "train-clean-100 train-clean-360 train-other-500 dev-clean dev-other test-clean test-other"
VERSION_URLS = {name: f"{name}.tar.gz" for name in _PARTS.split()}
VERSION_URLS["train-clean-500"] = VERSION_URLS["train-other-500"]


def ingest_librispeech(
    input_directory: str, manifest_file: str | None = None, absolute_paths: bool = True
) -> None:
    """List each recording under a folder with its transcript, separated by a tab."""
    root = Path(input_directory).resolve()
    lines = ["@FILE\tSTRING"]
    # On Windows the pattern also matches the data set's README.TXT and its kin.
    for transcript in sorted(x for x in root.rglob("*.txt") if x.suffix == ".txt"):
        folder = transcript.parent if absolute_paths else transcript.parent.relative_to(root)
        entries = filter(None, map(str.split, read_text(transcript).split("\n")))
        lines += [f"{folder / name}.flac\t{' '.join(words)}" for name, *words in entries]
    if len(lines) == 1:
        raise OSError(
            f"There are no transcripts under {root}. Name the unpacked data set's folder."
        )
    with replacing(manifest_file or root / "manifest.tsv") as file:
        file.write("".join(f"{line}\n" for line in lines).encode())


class Librispeech:
    url = "https://www.openslr.org/resources/12"

    def __init__(
        self, manifest_file: str | None = None, path: str = ".", version: str = "dev-clean"
    ) -> None:
        if version not in VERSION_URLS:
            raise ValueError(f"LibriSpeech has no part {version}. Choose from: {_PARTS}.")
        self.manifest_file, self.path, self.version = manifest_file, path, version
        self.source_file = VERSION_URLS[version]

    def load_data(self, data_directory: str | None = None, manifest_file: str | None = None) -> str:
        """The path of the manifest, which is made if it is not there."""
        root = os.path.expanduser(self.path)
        manifest = manifest_file or self.manifest_file or os.path.join(root, "manifest.tsv")
        if os.path.exists(manifest):
            return manifest
        folder = Path(data_directory or os.path.join(root, self.version))
        if not folder.exists():
            archive = located(root, self.source_file, self.url)
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
                with reading(archive), tarfile.open(archive) as packed:
                    packed.extractall(Path(draft, "all"), filter="data")
                Path(draft, "all").rename(folder)
        ingest_librispeech(str(folder), manifest)
        return manifest
