"""What a masked-word model isn't allowed to decide."""

import pytest

import framework
from altitude_ranker import rescoring
from altitude_ranker.features.context import Batch
from support import SAVED


class Eager:
    """Stands in for a masked-word model that favours every edit."""

    def log_probabilities(self, gaps):
        return [[-16.0] + [-1.0] * (len(words) - 1) for _, _, words in gaps]


def chance_of_edit(text, spelling):
    resources = framework.load(SAVED / "ranker" / "model").featurizer.resources
    resources.word_list.slang["im"] = ["i'm"]
    tokens = text.split()
    likely = {1: {(tokens[0], 1): 0.4, (spelling, 1): 0.6}}
    rescoring.rescore(Batch([tokens], resources), likely, Eager())
    return likely.get(1, {}).get((spelling, 1), 0)


def test_doubtful_slang_before_a_noun_stays():
    assert chance_of_edit("im injection", "i'm") == 0
    assert chance_of_edit("im going", "i'm") > 0.9


def test_a_word_on_its_own_is_left_to_the_trees():
    assert chance_of_edit("maind", "mind") == pytest.approx(0.6)
