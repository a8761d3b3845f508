# The classic Nebulabrot: red for long orbits, green for middling ones, blue for short.
size: 1024
view: {center: [-0.4, 0], span: 3.2, rotate: 90}
samples: 500/px
layers:
  - {color: "#ff1800", escape: 10000}
  - {color: "#30d820", escape: 1000}
  - {color: "#0048f0", escape: 100}
tone: {saturation: 1.25, denoise: 0.3}
