# The previous z, and hue by the angle of c.
formula: conj(z)^2 + c + a*previous
parameters: {a: -0.8}
source: {span: 4}
bailout: 2
view: {center: [-0.2, 0], span: 3.15}
layers: {escape: [10, 400], count: 8, by: angle}
tone: {look: opal, gamma: 1.15}
