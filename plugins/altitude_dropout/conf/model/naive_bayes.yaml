# Multinomial naive Bayes. The other settings are those of model=dropout.
_target_: altitude_dropout.naive_bayes.NaiveBayesLearner
task: classification

smoothing: 1.0
class_weight: balanced
recalibrate: false
calibrate: true

word_ngrams: 1
char_ngrams: 0
counts: true
min_count: 1
