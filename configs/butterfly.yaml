# A typed formula whose folds make wings.
formula: z^6 + a*conj(z) + c
parameters: {a: -0.95}
source: {span: 3}
view: {center: [-0.03, 0], span: 2.4}
layers: {escape: [6, 400], count: 5}
tone: {look: orchid, gamma: 1.2}
