# A zoom of span 0.0113, on a small copy of the figure.
extends: zoom-crown
view: {center: -0.0443594-0.986749i, span: 0.0113}
samples: 300/px
tone: {look: cyanotype}
