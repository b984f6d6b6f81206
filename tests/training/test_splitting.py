import unicodedata

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import framework
from echo import Echo
from framework import Document, Fold, HeldOut, Splits, UserError, text_key
from framework.tasks.classification.task import TASK
from framework.tasks.near_copies import near_copies
from framework.training.config import jobs
from framework.training.pipeline import Pipeline
from framework.training.splitting import Splitter, splitter
from support import FILLER, QUIET, ROOT, documents, write_csv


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
    assume(Splitter(labels, [groups, texts], seed).is_representative())  # else copies are split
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


SAMPLE = framework.read_examples(ROOT / "examples" / "tickets.csv", "classification")
PREAMBLE = " ".join(f"Dear team, this is sentence {word} of my usual letter." for word in FILLER)


@pytest.mark.parametrize(
    "pattern",
    ["{text} [#{number}]", "user{number}@example.org: {text}", PREAMBLE + "{text} {number}"],
)
def test_near_copies_stay_on_one_side(pattern):
    examples = [
        Document(pattern.format(text=text, number=100_000 + 5 * row + copy), label)
        for row, (text, label) in enumerate(SAMPLE)
        for copy in range(5)
    ]
    folds = planned(examples, "split.cross_validate=true").folds
    assert [len({row // 5 for row in fold}) for fold in folds] == [len(f) // 5 for f in folds]
    assert all(50 <= len(fold) <= 70 for fold in folds)


def test_near_copies_are_those_with_nearly_the_same_words():
    texts = [example.text for example in SAMPLE]
    variants = [f"{text.upper()}!! {'xyz' * row}q" for row, text in enumerate(texts)]
    clusters = near_copies(texts + variants)
    assert len(set(clusters[:60])) == 60
    assert clusters[:60] == clusters[60:]
    assert near_copies([]) == []
    assert len(set(near_copies(["", " ", "1", "2", "🙂"]))) == 4


def test_too_few_classes_with_several_groups_are_refused():
    examples = [Document(d.text, "abcde"[i % 5]) for i, d in enumerate(documents(100))]
    groups = [f"e{i % 4}" if d.label == "e" else d.label for i, d in enumerate(examples)]
    with pytest.raises(UserError, match="4 of 5 classes can't be held out"):
        planned(examples, groups=groups)


def test_a_class_that_no_split_can_score_does_not_lower_the_macro_average():
    examples = [Document("0.9 0.1 0", "a")] * 10 + [Document("0.1 0.9 0", "b")] * 9
    examples.append(Document("0 0 1", "b"))
    model = Echo(labels=["a", "b", "c"])
    held_out = HeldOut([Fold(model, examples)], ["text"])
    held_out.calibration = TASK.calibrate(model, held_out)
    assert TASK.validate(model, held_out, False).scores["f1"] == pytest.approx((1 + 18 / 19) / 2)


def test_copies_share_a_key_at_any_length():
    text, end = "Crème  BRÛLÉE ﬁn " * 200, "é" * 1200
    for copy in (text, unicodedata.normalize("NFD", text)):
        assert text_key(copy + end) == "crème brûlée fin " * 200 + end
