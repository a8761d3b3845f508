# A loop: the parameter of a typed formula goes round a circle.
extends: moth
size: 720
view: {span: 2.9}
tone: {levels: steady}
animate:
  duration: 8s
  loop: true
  values:
    parameters.a: 0.9*exp(2*pi*i*t)
