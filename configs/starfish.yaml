# A typed formula with five arms.
formula: conj(z)^4 + c
source: {span: 2.6}
view: {center: [-0.1, 0], span: 2.5}
layers: {escape: [5, 800], count: 6}
tone: {look: lagoon, gamma: 1.2, white: 99}
