_target_: framework.training.loggers.Wandb
mode: offline  # online needs `wandb login`; an offline run can be sent later with `wandb sync`
project: altitude
entity: null
name: null   # null: the run's folder
group: null  # null: the sweep's folder
tags: []
