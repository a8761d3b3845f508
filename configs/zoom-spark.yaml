# A zoom of span 0.004.
view: {center: -1.25275-0.343i, span: 0.004}
samples: 2000/px
tone: {black: 1, white: 99.7, saturation: 1.25}
