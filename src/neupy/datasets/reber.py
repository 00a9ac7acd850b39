"""Words of a Reber grammar."""

import math
import random
from typing import Any

import numpy as np

avaliable_letters = "TVPXS"
_END = 5
_MOVES: tuple[dict[str, int], ...] = (
    {"T": 1, "V": 2},
    {"P": 1, "T": 3},
    {"X": 2, "V": 4},
    {"X": 2, "S": _END},
    {"P": 3, "S": _END},
    {},
)


def is_valid_by_reber(word: Any) -> bool:
    state = 0
    for letter in word:
        if letter not in _MOVES[state]:
            return False
        state = _MOVES[state][letter]
    return state == _END


def make_reber(n_words: int = 100) -> list[str]:
    if n_words < 1:
        raise ValueError(f"n_words must be at least 1, and is {n_words}.")
    words = []
    for _ in range(n_words):
        state, word = 0, ""
        while state != _END:
            letter, state = random.choice(list(_MOVES[state].items()))
            word += letter
        words.append(word)
    return words


def make_reber_classification(
    n_samples: int,
    invalid_size: float = 0.5,
    lenrange: tuple[int, int] = (3, 14),
    return_indices: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Shuffled words, labelled 1 if valid. `lenrange` bounds the length of the invalid ones."""
    if n_samples < 2:
        raise ValueError("There must be at least 2 samples.")
    if not 0 < invalid_size < 1:
        raise ValueError(f"invalid_size must be between 0 and 1, and is {invalid_size}.")
    words = make_reber(math.ceil(n_samples * (1 - invalid_size)))
    while len(words) < n_samples:
        word = "".join(random.choice(avaliable_letters) for _ in range(random.randint(*lenrange)))
        if not is_valid_by_reber(word):
            words.append(word)
    words = [words[index] for index in np.random.permutation(n_samples)]
    labels = np.array([int(is_valid_by_reber(word)) for word in words])
    if not return_indices:
        return np.array(words), labels
    indices = (np.array([avaliable_letters.index(letter) for letter in word]) for word in words)
    return np.fromiter(indices, object), labels
