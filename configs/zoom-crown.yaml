# A zoom of span 0.1, at the side of the figure's head.
view: {center: -1.15+0.25i, span: 0.1}
samples: 2000/px
tone: {black: 1, white: 99.7, saturation: 1.25}
