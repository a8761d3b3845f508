# Halfway from the Buddhabrot to the Mandelbrot set, in the space of z and c.
view: {center: [-0.75, 0], span: 3.9, projection: {zr_cr: -50, zi_ci: -25}}
layers:
  - {color: "#ff1800", escape: [6, 10000]}
  - {color: "#30c020", escape: [6, 1000]}
  - {color: "#0048f0", escape: [6, 100]}
tone: {look: silver, gamma: 0.85, white: 99}
