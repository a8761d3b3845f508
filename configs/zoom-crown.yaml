# A zoom of span 0.1, at the side of the figure's head.
view: {center: -1.15+0.25i, span: 0.1}
samples: 2000/px
layers:
  - {color: "#ff3000", escape: 10000}
  - {color: "#60a850", escape: 1000}
  - {color: "#0048f0", escape: 100}
tone: {look: ember, white: 99.5, gamma: 0.85, denoise: 0.4}
