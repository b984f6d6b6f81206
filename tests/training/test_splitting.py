import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import framework
from framework import Document, Splits, UserError
from framework.training.config import jobs
from framework.training.pipeline import Pipeline
from framework.training.splitting import Splitter, splitter
from support import QUIET, documents, write_csv


def planned(examples, *words, groups=None):
    return Pipeline(jobs.composed(["model=naive_bayes", *words])).plan(
        Splits(examples, groups=groups)
    )


def test_validation_holds_every_class_that_it_can():
    examples = [Document(str(i), label) for i, label in enumerate("a" * 50 + "bb" + "c")]
    data = planned(examples).data
    assert sorted(document.label for document in data.val) == list("aaaaab")
    assert data.examples == examples


def test_folds_partition_the_data_and_fractions_nest():
    examples = documents()
    folds = [planned(examples, f"split.fold={fold}").data.val for fold in range(5)]
    assert sorted(d for fold in folds for d in fold) == sorted(examples)
    less, more = (planned(examples, f"split.train_fraction={f}").data for f in (0.2, 0.5))
    assert set(less.train) < set(more.train)
    assert less.val == more.val


ROWS = st.tuples(st.integers(0, 60), st.sampled_from("abc"), st.integers(0, 40), st.booleans())


@given(st.lists(ROWS, min_size=10, max_size=60), st.integers(0, 9))
def test_groups_and_copies_stay_on_one_side(rows, seed):
    examples = [Document(f"TEXT  {t}" if loud else f"text {t}", y) for t, y, _, loud in rows]
    texts, labels, groups, _ = zip(*rows, strict=True)
    assume(Splitter(labels, [groups, texts], seed).movable())  # else copies may be parted
    chooser = splitter(examples, labels, groups, seed)
    for held in [chooser.held_out(0.2), *chooser.folds(3)]:
        others = set(range(len(rows))) - held
        for keys in (groups, texts):
            assert not {keys[i] for i in held} & {keys[i] for i in others}
    assert {labels[i] for i in set(range(len(rows))) - chooser.held_out(0.2)} == set(labels)


def test_copies_are_held_out_together_and_in_about_the_share_asked_for():
    examples = documents(150)
    examples += [Document(f" {d.text.upper()}", d.label) for d in examples]
    data = planned(examples).data
    assert len(data.val) == 30
    assert not {d.text.strip().lower() for d in data.val} & {d.text for d in data.train}


def test_a_class_of_one_text_can_still_be_validated():
    examples = [Document("good", "up"), Document("bad", "down")] * 10
    assert len(planned(examples).data.val) == 2


def test_groups_that_are_the_classes_are_refused():
    examples = documents()
    with pytest.raises(UserError, match="With 3 groups of 90 training examples"):
        planned(examples, groups=[document.label for document in examples])


def test_a_group_column_keeps_a_customers_signature_from_inflating_the_score(tmp_path):
    rows = [(f"ticket {i} from c{i % 40}", "ab"[i % 2], f"c{i % 40}") for i in range(240)]
    write_csv(tmp_path / "a.csv", rows, header=("text", "label", "customer"))
    words = [*QUIET, "model=naive_bayes", "data=file", "data.train=a.csv"]
    assert framework.train(words).metrics["val/accuracy"] > 0.95
    assert framework.train([*words, "data.group_column=customer"]).metrics["val/accuracy"] < 0.7
