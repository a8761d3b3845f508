# A formula that reads the z of one step before, as the Phoenix does.
formula: z^2 + c + a*conj(previous)
parameters: {a: 0.5}
source: {span: 4}
bailout: 2
view: {center: [-0.3, 0], span: 3}
layers: {escape: [8, 600], count: 6}
tone: {look: lagoon, gamma: 1.6, white: 98.5}
