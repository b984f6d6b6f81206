# null: chosen from the method, the data's size and the length of its texts. docs/explanation/dropout.md has the rules.
_target_: altitude_dropout.learner.DropoutLearner
task: classification

dropout_rate: null  # δ, the probability of deleting a word; 0: no dropout; auto: search
dropout_path: [0.95, 0.9, 0.8, 0.6, 0.4, 0.2, 0.0]  # what auto tries
noise: binomial     # or blankout, which deletes all of a word's occurrences together
method: dual        # squared hinge loss; or marginalized or sampled: the paper's logistic loss
l2: null            # the penalty beside the summed loss, like scikit-learn's 1 / C
idf_power: null     # penalize a feature less, the rarer it is; 0: all alike
nb_power: null      # penalize a feature less, the more naive Bayes makes of it; 0: all alike
class_weight: null  # balanced, none, or {label: weight}
recalibrate: true   # marginalized and sampled: refit the intercept on whole documents
calibrate: true     # scale the probabilities on validation data

word_ngrams: null  # the longest
char_ngrams: null  # the longest, within a word; 0: none
min_char_ngrams: null  # the shortest, unless char_ngrams is less
pair_window: null  # two words at most this far apart are a feature, in either order; 0: none
edges: null        # a text's opening words and its last are features of their own
counts: null       # log: 1 + log(count); true: the count; false: whether a feature occurs
min_count: null    # rarer features are dropped
length_power: 0.5  # scores are divided by this power of a text's length; 0: not at all

max_megabytes: null  # prune and quantize the model until its folder is no larger; null: no limit

epochs: 100          # at most; a marginalized epoch is three iterations of L-BFGS
tolerance: null      # stop at this relative change: in the dual variables, or the marginalized loss, in an epoch
patience: null       # stop after this many epochs without gain on validation
learning_rate: 0.03  # sampled
batch_size: 256      # sampled
hints: true          # say when another model is likely to do better
