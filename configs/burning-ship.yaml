# The burning ship's orbits.
formula: burning-ship
view: {center: [-0.1, 0.1], span: 3.6, rotate: 180}
layers:
  - {color: "#ff3000", escape: [10, 5000]}
  - {color: "#80c010", escape: [10, 500]}
  - {color: "#0050e0", escape: 50}
