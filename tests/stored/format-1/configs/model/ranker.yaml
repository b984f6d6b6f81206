_target_: altitude_ranker.learner.RankerLearner
task: normalization

language: auto   # whose word frequencies to use: a code such as nl, a list such as [tr,de], or none
words: 200000    # how many of them
word_list: null  # a file of standard spellings, one on each line, such as SCOWL

generated: auto        # made-up examples to learn from too; auto: some for a very small corpus
generated_weight: 0.3  # beside 1 for a real one

folds: 8
rounds: 300
leaves: 31
learning_rate: 0.06
threshold: 0.4  # an edit is made above this confidence
