"""Seeded ways to spoil a good input, and a runner that wants a result or a typed error."""

import copy
from collections import Counter

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

ODD = [None, True, False, 0, 1, -1, 2, 0.5, 1e-320, 1e308, 2**31, 2**63, 10**400, -(10**400)]
ODD += [float("nan"), float("inf"), "", " ", "1", "auto", "none", "\0", "\ud83d", "早", "x" * 5000]
ODD += ["~nobody/x", "/", "..", [], [[]], [0], [None], [1, 2], [2, 1], [[1], [2, 3]], {}, {"": 0}]


def _places(tree):
    for key in tree if isinstance(tree, dict) else range(min(len(tree), 2)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from _places(tree[key])


def edited(good):
    """Copies of a JSON value, with a part or two changed for something odd, or left out."""

    def edit(chance):
        tree = copy.deepcopy(good)
        for _ in range(chance.choice([1, 1, 2])):
            parent, key = chance.choice(list(_places(tree)) or [([0], 0)])
            parent[key] = copy.deepcopy(chance.choice(ODD))
            if chance.random() < 0.15:
                del parent[key]
        return tree

    return st.randoms(use_true_random=True).map(edit)


def spliced(good, pieces):
    """Copies of a text or of bytes, with a stretch changed for a few of these pieces."""

    def splice(chance):
        at, cut = chance.randrange(len(good)), chance.choice([0, 1, 1, 4, 20, len(good)])
        return good[:at] + good[:0].join(chance.choices(pieces, k=cut % 5 + 1)) + good[at + cut :]

    return st.randoms(use_true_random=True).map(splice)


def fuzz(inputs, read, error, examples=200):
    """Both ends must occur, or the inputs do not reach far enough to prove anything."""
    ends = Counter()

    @settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=examples,
        suppress_health_check=list(HealthCheck),
    )
    @given(inputs)
    def one(each):
        try:
            read(each)
            ends["result"] += 1
        except error as fault:
            said = str(fault)
            ends["error"] += 1
        else:
            return
        assert 0 < len(said) < 1500
        assert "\n" not in said

    one()
    assert ends["result"], "every input was refused"
    assert ends["error"], "no input was refused"
