# The anti-Buddhabrot: the orbits that never escape.
view: {center: [-0.45, 0], span: 2.7}
samples: 300/px
layers:
  - {color: "#ff5010", trapped: 2000}
  - {color: "#30b060", trapped: 200}
  - {color: "#1050ff", trapped: 20}
tone: {curve: log, gamma: 0.8, white: 99.5}
