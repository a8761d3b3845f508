# A zoom of span 0.004, on a smaller copy. Short orbits, which would fog it, are left out.
view: {center: -1.25275-0.343i, span: 0.004}
samples: 5000/px
layers:
  - {color: "#ff3000", escape: [1000, 10000]}
  - {color: "#50b040", escape: [200, 1000]}
  - {color: "#0048f0", escape: [70, 250]}
tone: {look: orchid, white: 99.5, gamma: 1, denoise: 0.4}
recipe: 1  # Without this line, it takes the splitting sampler.
