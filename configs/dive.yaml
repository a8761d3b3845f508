# A dive up the figure's chain of ever smaller heads, to the copy that floats above them.
size: 1280x720
samples: 1000/px
view: {center: -0.45, span: 2.9}
layers: [{escape: [100, 3000]}, {escape: [30, 300]}, {escape: [12, 60]}]
tone: {look: ember, white: 99.5, gamma: 0.75, denoise: 0.4, levels: steady}
animate:
  duration: 12s
  smooth: true
  keys:
    - {at: 0, ease: true}
    - at: 1
      ease: true
      view: {center: -1.40465, span: 0.00064}
      layers: [{escape: [2000, 20000]}, {escape: [700, 4000]}, {escape: [300, 1200]}]
