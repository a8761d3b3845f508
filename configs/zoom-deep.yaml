# A zoom of span 0.00078, on a copy of period 7.
extends: zoom-spark
view: {center: -1.26238+0.40817i, span: 0.00078}
samples: 2000/px
recipe: 1  # Without this line, it takes the splitting sampler.
tone: {look: aurora}
