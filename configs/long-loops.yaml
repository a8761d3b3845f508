# A few orbits of a million steps and more, each a loop of its own.
size: 1024
view: {center: [-0.3, 0], span: 2.4}
samples: 100/px
sampler: uniform
layers:
  - {color: "#ff7820", escape: [1e6, 5e6]}
  - {color: "#2878ff", escape: [2e5, 1e6]}
tone: {gamma: 1.5, white: 99.5}
