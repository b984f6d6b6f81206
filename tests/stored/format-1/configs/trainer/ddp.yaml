defaults:
  - auto
  - _self_

strategy: ddp
devices: 2  # processes on each node
num_nodes: 1
