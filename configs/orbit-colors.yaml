# Colour by a point's place in its orbit: blue for early points, red for late ones.
layers:
  - {color: "#ff2800", escape: 10000, points: [2, 10000]}
  - {color: "#30d020", escape: 10000, points: [2, 1000]}
  - {color: "#0048f0", escape: 10000, points: [2, 100]}
tone: {saturation: 2.5, clarity: 0.6}
