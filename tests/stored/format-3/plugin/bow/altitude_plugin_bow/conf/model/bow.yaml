_target_: altitude_plugin_bow.learner.BagOfWordsLearner
task: classification

width: 32
dropout: 0.1
epochs: 30
patience: 8  # epochs without a better val/f1 that end the training
learning_rate: 0.02
batch_size: 32
