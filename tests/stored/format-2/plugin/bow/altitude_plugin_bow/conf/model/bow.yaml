_target_: altitude_plugin_bow.learner.BagOfWordsLearner
task: classification

epochs: 20
learning_rate: 0.02
batch_size: 64
