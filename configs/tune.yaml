# A search that is set by hand: vkbrot tune configs/tune.yaml
# The scene is the one to tune for. Knobs that `space` leaves out stay at their defaults.
extends: nebulabrot
size: 2048
samples: 20000/px
tune:
  time: 60s
  seed: 0
  space:
    workgroup_size: [64, 128, 256, 512]
    rough_group_size: [64, 128, 256]
    vector_width: [1, 2, 4]
    samples_per_thread: [8, 16, 32, 64, 128]
    lanes_per_cell: [8, 32, 128]
    steps_between_tests: [8, 16, 32, 64]
    step_budget: [1024, 4096, 16384, 65536]
