# A zoom of span 0.004, on a smaller copy.
extends: zoom-crown
view: {center: -1.25275-0.343i, span: 0.004}
samples: 20000/px
