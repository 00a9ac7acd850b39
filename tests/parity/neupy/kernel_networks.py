"""GRNN and PNN."""

import numpy as np
from neupy_kit import blobs, regression

from neupy import algorithms


def case_grnn():
    x, y = regression(30)
    result = {
        str(std): algorithms.GRNN(std=std).fit(x, y).predict(regression(5, seed=8)[0])
        for std in (0.5, 2)
    }
    line = np.linspace(0, 1, 8)
    result["vectors"] = algorithms.GRNN(std=0.2).fit(line, line**2).predict(np.array([0.15, 0.9]))
    return result


def case_pnn():
    x, labels = blobs(31)
    probe, _ = blobs(7, seed=9)
    numbered = algorithms.PNN(std=0.7, batch_size=3).fit(x, labels * 10)
    named = algorithms.PNN(std=0.3).fit(x, np.array(["oak", "ash", "elm"])[labels])
    return {
        "classes": numbered.predict(probe),
        "chances": numbered.predict_proba(probe),
        "raw": numbered.predict_raw(probe),
        "names": named.predict(probe).tolist(),
    }
