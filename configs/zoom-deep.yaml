# A zoom of span 0.00078, in double precision.
view: {center: -0.64766305+0.380700836i, span: 0.00078}
samples: 2000/px
tone: {black: 1, white: 99.7, saturation: 1.25}
