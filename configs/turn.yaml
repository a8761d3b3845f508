# An animation: the figure turns through four dimensions, into the Mandelbrot set and back.
size: 720
samples: 2000/px
view: {center: [-0.4, 0], span: 3.6}
tone: {saturation: 1.25}
animate:
  frames: 240
  fps: 30
  keys:
    - {at: 0, view: {projection: {zr_cr: 0, zi_ci: 0}}}
    - {at: 0.25, view: {projection: {zr_cr: -90, zi_ci: 0}}}
    - {at: 0.5, view: {projection: {zr_cr: -90, zi_ci: -90}}}
    - {at: 0.75, view: {projection: {zr_cr: 0, zi_ci: -90}}}
    - {at: 1, view: {projection: {zr_cr: 0, zi_ci: 0}}}
