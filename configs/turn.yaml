# A loop: the figure turns through four dimensions, into the Mandelbrot set and back.
size: 720
samples: 2000/px
view: {center: [-0.4, 0], span: 3.6}
tone: {saturation: 1.25, levels: steady}
animate:
  duration: 8s
  loop: true
  values:
    view.projection.zr_cr: -45 + 45*cos(2*pi*t) - 30*sin(2*pi*t)
    view.projection.zi_ci: -45 + 45*cos(2*pi*t) + 30*sin(2*pi*t)
