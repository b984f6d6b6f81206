# CUDA where there is one, else the CPU. Add other Trainer arguments with +trainer.NAME=VALUE.
accelerator: auto
devices: 1
precision: 32-true
max_epochs: null  # caps every stage; a model's own epochs are under model.
enable_progress_bar: true
num_workers: null  # processes that collate batches; null: up to four with CUDA, else none
