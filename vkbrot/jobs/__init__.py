"""A render from start to end: windows, checkpoints, batches, devices and the cluster."""
