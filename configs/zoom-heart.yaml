# A zoom of span 1.8e-8, on a copy of period 9 near the tip of the set.
view: {center: -1.999491441126, span: 1.8e-8}
precision: extended
samples: 500/px
layers: {escape: [100, 20000], count: 6}
tone:
  look: lagoon
  palette: ["#2848c8", "#4890e8", "#c8d8f8", "#ffa8b0", "#ff3858"]
  denoise: 0.2
