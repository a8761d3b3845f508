# Halfway from the Buddhabrot to the Mandelbrot set, in the space of z and c.
view: {center: [-0.1, 0], span: 3.2, projection: {zr_cr: -50, zi_ci: -25}}
tone: {saturation: 1.25}
