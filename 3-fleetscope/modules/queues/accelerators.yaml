# The accelerators that a quota can name. The key is the flavor's name, and the name that users
# give to --accelerator. Labels and taints are those that GKE puts on the nodes.
t4:
  resource: nvidia.com/gpu
  node_labels:
    cloud.google.com/gke-accelerator: nvidia-tesla-t4
  node_taints:
    - { key: nvidia.com/gpu, value: present, effect: NoSchedule }
