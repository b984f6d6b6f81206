_target_: own_plugin.learners.TemplateLearner
task: classification

net: {_target_: torch.nn.Linear, in_features: 256, out_features: 3, bias: false}
optimizer: {_target_: torch.optim.Adam, _partial_: true, lr: 0.3}
epochs: 3
