# null: W&B's own environment variable, such as WANDB_MODE, or else what the comment says.
_target_: framework.training.lightning.wandb.Wandb
mode: null     # offline; `wandb sync` sends such a run later, and online needs `wandb login`
project: null  # altitude
entity: null
name: null     # the run's folder
group: null    # the sweep's folder
tags: []
log_model: false  # log the saved model as an artifact
log_texts: false  # also send the report's tables that quote your texts
