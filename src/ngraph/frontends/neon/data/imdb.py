"""IMDB's film reviews, with their sentiment."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ngraph.frontends.neon.data._files import labelled, located, reading, unpickle


def preprocess_text(
    X: Sequence[Sequence[int]],
    vocab_size: int | None,
    oov: int | None = 2,
    start: int | None = 1,
    index_from: int = 3,
) -> list[list[int]]:
    """Make room for special indices, begin each text with `start`, and turn rare words `oov`.

    Without `oov`, they are left out.
    """
    limit = np.inf if vocab_size is None else vocab_size
    opening = [] if start is None else [start]
    shifted = ([word + index_from for word in text] for text in X)
    marked = ([word if word < limit else oov for word in text] for text in shifted)
    return [opening + [word for word in text if word is not None] for text in marked]


def pad_sentences(
    sentences: Sequence[Sequence[int]],
    pad_idx: int,
    pad_to_len: int | None = None,
    pad_from: str = "left",
) -> np.ndarray:
    """Rows of one length. A sentence that is too long loses its beginning."""
    if pad_from not in ("left", "right"):
        raise ValueError(f'pad_from is {pad_from!r}. Use "left" or "right".')
    width = pad_to_len or max(map(len, sentences))
    rows = np.full((len(sentences), width), pad_idx, np.int32)
    for row, sentence in zip(rows, sentences):
        words = sentence[-width:]
        first = width - len(words) if pad_from == "left" else 0
        row[first : first + len(words)] = words
    return rows


class IMDB:
    def __init__(
        self,
        path: str = ".",
        vocab_size: int = 20000,
        sentence_length: int = 128,
        pad_idx: int = 0,
        shuffle: bool = True,
    ) -> None:
        self.path, self.filename = path, "imdb.pkl"
        self.url = "https://s3.amazonaws.com/text-datasets"
        self.vocab_size, self.sentence_length = vocab_size, sentence_length
        self.pad_idx, self.shuffle = pad_idx, shuffle

    def load_data(self, test_split: float = 0.2) -> dict[str, Any]:
        """For train and valid, "review" (N, REC) and "label"."""
        path = located(self.path, self.filename, self.url)
        with reading(path), open(path, "rb") as file:
            texts, labels = unpickle(file)
            words = preprocess_text(texts, self.vocab_size)
        rows, labels = pad_sentences(words, self.pad_idx, self.sentence_length), np.array(labels)
        order = np.random.permutation(len(rows)) if self.shuffle else np.arange(len(rows))
        parts = np.split(order, [int(len(rows) * (1 - test_split))])
        self.nclass = int(labels.max()) + 1
        self.data_dict = {
            name: labelled("review", rows[part], ("N", "REC"), labels[part])
            for name, part in zip(("train", "valid"), parts)
        }
        return self.data_dict
