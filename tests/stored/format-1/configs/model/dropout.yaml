# null: chosen from the data's size and the length of its texts, and printed.
_target_: altitude_dropout.learner.DropoutLearner
task: classification

dropout_rate: null  # δ, the probability of deleting a word; 0: logistic regression; auto: search
dropout_path: [0.95, 0.9, 0.8, 0.6, 0.4, 0.2, 0.0]  # what auto tries
noise: binomial       # or blankout, which deletes all of a word's occurrences together
method: marginalized  # or sampled, the slow reference
l2: null              # the penalty beside the summed loss: scikit-learn's 1 / C
nb_power: null        # penalize a feature less, the more naive Bayes makes of it; 0: all alike
class_weight: null    # balanced, none, or {label: weight}
recalibrate: true     # refit the intercept on whole documents
calibrate: true       # scale the probabilities on validation data

word_ngrams: null  # the longest
char_ngrams: null  # the longest, within a word; 0: none
pair_window: null  # two words at most this far apart are a feature, in either order; 0: none
counts: null       # false: whether a feature occurs, not how often
min_count: null    # rarer features are dropped
length_power: 0.5  # scores are divided by this power of a text's length; 0: not at all

epochs: 100         # at most; a marginalized epoch is three iterations of L-BFGS
tolerance: 0.02     # marginalized: stop when two iterations lower the loss by less than this share
patience: null      # stop after this many epochs without gain on validation
learning_rate: 0.03 # sampled
batch_size: 256     # sampled
