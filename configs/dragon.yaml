# The orbits of a Julia set: here c is where an orbit starts.
formula: z^2 + a
parameters: {a: -0.8+0.156i}
start: c
view: {center: 0, span: 2.6, rotate: -48}
layers:
  - {color: "#fff0c0", escape: [150, 2000], points: [1, 1]}
  - {color: "#10b090", escape: [40, 2000], points: [1, 2], gain: 0.5}
  - {color: "#3020c0", escape: [10, 60], points: [1, 2], gain: 0.5}
tone: {look: gold, gamma: 1.7, white: 84}
