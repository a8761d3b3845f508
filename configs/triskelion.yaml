# A typed formula with a complex parameter: a nebula with three arms, and no mirror line.
formula: z^4 + a*z + c
parameters: {a: 0.31+0.95i}
source: {span: 2.4}
view: {center: 0, span: 2.3}
samples: 2000/px
layers:
  - {color: "#ff2810", escape: [40, 600]}
  - {color: "#d0a020", escape: [14, 60]}
  - {color: "#008890", escape: [6, 20], gain: 0.6}
tone: {gamma: 0.75, saturation: 1.2, clarity: 0.8, glow: 0.2, denoise: 0.4}
