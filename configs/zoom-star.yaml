# A zoom of span 0.0113, on a small copy of the figure.
view: {center: -0.0443594-0.986749i, span: 0.0113}
samples: 2000/px
tone: {black: 1, white: 99.7, saturation: 1.25}
