# Hue by the angle of c, which gives each veil a colour of its own.
formula: conj(z)^3 + a*z + c
parameters: {a: -0.227-0.974i}
source: {span: 4}
bailout: 2
view: {center: 0, span: 2.9}
layers: {escape: [6, 400], count: 8, by: angle}
tone: {look: peacock, gamma: 1.2}
