# The anti-Buddhabrot: the orbits that never escape.
view: {center: [-0.5, 0], span: 2.9}
samples: 300/px
layers:
  - {trapped: 300}
tone:
  gamma: 3
  exposure: -1
  white: 99.9
  clarity: 1
  glow: 0.2
  denoise: 0.5
  # The map rises twice, so that the faint bubbles and the bright one are both shaded.
  colormap:
    - [0, black]
    - [0.09, "#101838"]
    - [0.2, "#206890"]
    - [0.3, "#90e0e0"]
    - [0.41, "#283880"]
    - [0.5, "#301048"]
    - [0.6, "#c03860"]
    - [0.68, "#ffb060"]
    - [0.76, "#fff8e0"]
