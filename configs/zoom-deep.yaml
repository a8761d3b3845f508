# A zoom of span 0.00078, in double precision.
extends: zoom-crown
view: {center: -0.64766305+0.380700836i, span: 0.00078}
samples: 50000/px
precision: double
