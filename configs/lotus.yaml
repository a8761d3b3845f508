# Hue by the length of the orbits: violet for the short ones, gold for the longest.
size: 1024
view: {center: [-0.47, 0], span: 2.45}
samples: 440/px
layers: {escape: [12, 30000], count: 7}
tone: {look: ember, clarity: 0.9, denoise: 0.2}
