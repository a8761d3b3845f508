# The anti-Buddhabrot: the orbits that never escape.
view: {center: [-0.5, 0], span: 2.9}
samples: 300/px
layers:
  - {trapped: 300}
tone: {curve: log, gamma: 1.3, white: 99.9, colormap: inferno}
