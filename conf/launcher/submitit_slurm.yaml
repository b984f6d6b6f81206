# @package _global_
# Add hydra.launcher.partition=NAME.
defaults:
  - override /hydra/launcher: submitit_slurm

hydra:
  launcher:
    timeout_min: 120
    cpus_per_task: 4
    mem_gb: 8
    # One under trainer=gpu, unless `gres` asks for it.
    gpus_per_node: ${altitude.gpus:${oc.select:trainer.accelerator},${.gres}}
    max_num_timeout: 3  # how often a job that runs out of time is requeued, to resume
