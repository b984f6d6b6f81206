_target_: altitude_regression.learner.RidgeLearner
task: regression

l2: 1.0  # the penalty on the squared weights, beside the summed squared error
epochs: 200
learning_rate: 0.05
patience: 20
