# Dark ink on warm paper.
extends: grey
layers:
  - {color: "#101828", escape: [20, 5000]}
tone: {paper: "#faf5ea", gamma: 0.85, clarity: 0.8}
