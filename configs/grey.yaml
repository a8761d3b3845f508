# The Buddhabrot in grey, as it was first drawn.
layers:
  - {color: white, escape: [20, 5000]}
tone: {gamma: 1, white: 99.6}
