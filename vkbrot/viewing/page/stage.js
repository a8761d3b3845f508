// Draws the pictures and the frame. Each picture knows the view that it was traced for, so it
// follows the pointer at once, and the next one fades in over it.

import {placeOf} from "./view.js";

const MARGIN = 34;
const FADE_MILLISECONDS = 140;
const MOST_PICTURES = 5;
const VEIL = "rgb(9 9 11 / 64%)";

export class Stage {
  #canvas;
  #pictures = [];
  #paper = null;
  #view = null;
  #isDue = false;
  #decoding = Promise.resolve();

  constructor(canvas, onResize) {
    this.#canvas = canvas;
    new ResizeObserver(() => {
      canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
      canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
      this.#draw();
      onResize();
    }).observe(canvas);
  }

  // The window, and the room in it for the paper, in the screen's own pixels.
  get screen() {
    const pixels = (sides) => sides.map((side) => Math.max(1, Math.round(side * devicePixelRatio)));
    return {window: pixels(this.#size), room: pixels(this.#room)};
  }

  // The frame's shorter side.
  get side() {
    return Math.min(...this.#paper.trim) * this.#scale;
  }

  show(paper, view) {
    this.#paper = paper;
    this.#view = view;
    this.#drawSoon();
  }

  // Pictures are added in the order in which they came, however long each takes to decode.
  add({files, ...rest}) {
    const decoded = Promise.all(files.map((file) => createImageBitmap(file)));
    return this.#decoding = this.#decoding.then(async () => {
      this.#pictures.push({images: await decoded, ...rest, cameAt: performance.now()});
      this.#dropAllBut(MOST_PICTURES);
      this.#drawSoon();
    }).catch(reportError);
  }

  get #size() {
    return [this.#canvas.clientWidth, this.#canvas.clientHeight];
  }

  get #room() {
    return this.#size.map((side) => Math.max(side - 2 * MARGIN, side / 2, 1));
  }

  // From the scene's pixels to the page's.
  get #scale() {
    const {trim, bleed} = this.#paper;
    return Math.min(...this.#room.map((room, n) => room / (trim[n] + 2 * bleed)));
  }

  #dropAllBut(count) {
    for (const {images} of this.#pictures.splice(0, this.#pictures.length - count)) {
      images.forEach((image) => image.close());
    }
  }

  #drawSoon() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      this.#draw();
    });
  }

  #draw() {
    const context = this.#canvas.getContext("2d", {alpha: false});
    const [width, height] = this.#size, ratio = devicePixelRatio;
    context.setTransform(ratio, 0, 0, ratio, this.#canvas.width / 2, this.#canvas.height / 2);
    context.fillStyle = this.#pictures.at(-1)?.ground ?? "#000";
    context.fillRect(-width, -height, 2 * width, 2 * height);
    if (!this.#paper) return;
    const opacities = this.#pictures.map(({cameAt}) => Math.min(1, (performance.now() - cameAt) / FADE_MILLISECONDS));
    // One whole picture under the newest stays, to fill what that has not yet reached.
    const first = Math.max(0, opacities.lastIndexOf(1) - 1);
    this.#pictures.forEach((picture, n) => n >= first && this.#drawPicture(context, picture, opacities[n]));
    this.#drawFrame(context);
    if (opacities.at(-1) < 1) this.#drawSoon();
  }

  #drawPicture(context, {images, pixels, center, rotate}, opacity) {
    const view = this.#view;
    context.save();
    context.globalAlpha = opacity;
    context.translate(...placeOf(center, view, this.side));
    context.rotate((view.rotate - rotate) * Math.PI / 180);
    images.forEach((image, n) => {
      const scale = pixels[n] * this.side / view.span;
      const width = image.width * scale, height = image.height * scale;
      context.drawImage(image, -width / 2, -height / 2, width, height);
    });
    context.restore();
  }

  #drawFrame(context) {
    const {trim, bleed, paper} = this.#paper, [width, height] = this.#size;
    const centered = (sides) => [-sides[0] / 2, -sides[1] / 2, ...sides];
    const inner = trim.map((side) => side * this.#scale);
    const outer = trim.map((side) => (side + 2 * bleed) * this.#scale);
    context.fillStyle = VEIL;
    context.beginPath();
    context.rect(-width, -height, 2 * width, 2 * height);
    context.rect(...centered(outer));
    context.fill("evenodd");

    context.lineWidth = 1;
    context.strokeStyle = "rgb(255 255 255 / 28%)";
    context.strokeRect(...centered(outer.map((side) => side + 1)));
    if (bleed) {
      context.strokeStyle = "rgb(160 160 160 / 80%)";
      context.setLineDash([4, 4]);
      context.strokeRect(...centered(inner));
      context.setLineDash([]);
    }
    context.fillStyle = "rgb(255 255 255 / 72%)";
    context.font = `11.5px ${getComputedStyle(this.#canvas).fontFamily}`;
    context.fillText(bleed ? `${paper}, with bleed` : paper, -outer[0] / 2, -outer[1] / 2 - 9);
  }
}
