# A typed formula with a fold in it, which draws veils and creases.
formula: z^3 + a*conj(z) + c
parameters: {a: 0.9}
view: {center: 0, span: 2.5}
layers:
  - {color: "#ff7020", escape: [30, 400]}
  - {color: "#40d080", escape: [12, 60]}
  - {color: "#8060ff", escape: [5, 20]}
tone: {look: etching, gamma: 0.9, white: 99.2, denoise: 0.3}
