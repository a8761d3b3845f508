# The burning ship's orbits.
formula: burning-ship
view: {center: [-0.2, 0.2], span: 3.6, rotate: 180}
samples: 500/px
layers:
  - {color: "#ff2000", escape: [10, 5000]}
  - {color: "#c08000", escape: [10, 500]}
  - {color: "#0070ff", escape: [4, 50], tone: {gamma: 1.2}}
tone:
  palette: ["#20c0d8", "#8060d0", "#e03028", "#ff8830", "#ffe0a0"]
  gamma: 1
  white: 99.6
  clarity: 1
  glow: 0.2
