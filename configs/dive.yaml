# A dive up the figure's chain of ever smaller heads, towards the Feigenbaum point.
size: 1280x720
samples: 200/px
view: {center: -0.45, span: 2.9}
layers: [{escape: [100, 3000]}, {escape: [30, 300]}, {escape: [12, 60]}]
tone: {look: ember, white: 99.5, gamma: 0.85, denoise: 0.4, levels: steady}
animate:
  duration: 8s
  smooth: true
  keys:
    - {at: 0, ease: true}
    - at: 1
      ease: true
      view: {center: -1.401155, span: 0.012}
      layers: [{escape: [500, 6000]}, {escape: [160, 1200]}, {escape: [70, 300]}]
