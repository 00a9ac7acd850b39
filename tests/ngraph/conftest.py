import pytest

import ngraph as ng


@pytest.fixture
def run():
    """The values of results, given a dict of values for placeholders."""

    def evaluate(results, feed=None):
        feed = feed or {}
        return ng.transformers.make_transformer().computation(results, *feed)(*feed.values())

    return evaluate
