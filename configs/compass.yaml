# A typed formula: a compass rose, round a fixed point that neither attracts nor repels.
formula: z^5 - z + c
view: {center: 0, span: 2.1, rotate: 0}
layers:
  - {color: "#ffb020", escape: [60, 1000]}
  - {color: "#ff1850", escape: [16, 100]}
  - {color: "#2838ff", escape: [6, 20]}  # Orbits of five steps would draw a faint square.
tone: {look: glacier, gamma: 1.45, white: 99, denoise: 0.3}
