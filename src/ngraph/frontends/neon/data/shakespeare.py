"""Shakespeare's works, or any other text, as letters."""

import numpy as np

from ngraph.frontends.neon.data._files import located
from regrad.io.text import read_text


class Shakespeare:
    """`train` and `test` hold indices from 1. A letter that `train` lacks is 0."""

    def __init__(
        self,
        path: str = "./data/",
        url: str | None = None,
        filename: str | None = None,
        train_split: float = 0.9,
    ) -> None:
        self.path, self.train_split = path, train_split
        self.url = url or "https://cs.stanford.edu/people/karpathy/char-rnn/"
        self.filename = filename or "shakespeare_input.txt"
        self.vocab: list[str] | None = None
        self.train, self.test = map(self.digitize, self.load_data())

    def load_data(self) -> tuple[str, str]:
        text = read_text(located(self.path, self.filename, self.url))
        cut = int(len(text) * self.train_split)
        return text[:cut], text[cut:]

    def build_vocab(self, text: str) -> None:
        self.vocab = sorted(set(text))
        self.index_to_token = dict(enumerate(["<UNK>", *self.vocab]))
        self.token_to_index = {token: index for index, token in self.index_to_token.items()}

    def digitize(self, text: str) -> np.ndarray:
        if self.vocab is None:
            self.build_vocab(text)
        return np.fromiter((self.token_to_index.get(token, 0) for token in text), np.uint32)
