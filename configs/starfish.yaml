# A typed formula with five arms.
formula: conj(z)^4 + c
source: {span: 2.6}
view: {center: [-0.1, 0], span: 2.5}
layers: {escape: [5, 800], count: 6}
tone:
  look: lagoon
  palette: ["#ff7040", "#ffc070", "#f0f0c0", "#40d0c0", "#2090d0"]
  gamma: 1.5
  white: 97
