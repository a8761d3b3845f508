// The socket. One request is under way at a time, and a gesture's later changes take the place of
// those that are still waiting. So no control waits for the server, and nothing piles up.

const RETRY_MILLISECONDS = 700;

export class Link {
  #socket = null;
  #waiting = [];
  #underWay = null;
  #handlers;

  // It has a handler for each type of message, and `connection` for "open", "lost" and "refused".
  constructor(handlers) {
    this.#handlers = handlers;
    this.#connect();
  }

  get isIdle() {
    return !this.#underWay && !this.#waiting.length;
  }

  // Gives the answer, or null if a later request took this one's place.
  ask(request) {
    return new Promise((answer) => {
      const last = this.#waiting.at(-1)?.request;
      const isRepeated = request.gesture ? request.gesture === last?.gesture : request.type === "watch";
      if (isRepeated && last?.type === request.type) this.#waiting.pop().answer(null);
      this.#waiting.push({request, answer});
      this.#sendNext();
    });
  }

  // Tells the server that there is room for another picture.
  acknowledge() {
    if (this.#isOpen) this.#socket.send(JSON.stringify({type: "seen"}));
  }

  get #isOpen() {
    return this.#socket.readyState === WebSocket.OPEN;
  }

  #sendNext() {
    if (this.#underWay || !this.#waiting.length || !this.#isOpen) return;
    this.#underWay = this.#waiting.shift();
    this.#socket.send(JSON.stringify(this.#underWay.request));
  }

  #connect() {
    this.#socket = new WebSocket(`ws://${location.host}/socket${location.search}`);
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onopen = () => this.#handlers.connection("open");
    this.#socket.onmessage = ({data}) => this.#hear(unpacked(data));
    this.#socket.onclose = async () => {
      // It may or may not have arrived. Only a change can safely be made twice.
      if (this.#underWay?.request.type === "change") this.#waiting.unshift(this.#underWay);
      else this.#underWay?.answer(null);
      this.#underWay = null;
      const response = await fetch(location.href).catch(() => null);
      this.#handlers.connection(response?.status === 403 ? "refused" : "lost");
      setTimeout(() => this.#connect(), RETRY_MILLISECONDS);
    };
  }

  #hear(message) {
    if (message.type === "done") {
      this.#underWay.answer(message);
      this.#underWay = null;
    }
    this.#sendNext();
    this.#handlers[message.type](message);
  }
}

function unpacked(data) {
  if (typeof data === "string") return JSON.parse(data);
  let end = 4 + new DataView(data).getUint32(0);
  const message = JSON.parse(new TextDecoder().decode(data.slice(4, end)));
  const files = message.files.map((size) => new Blob([data.slice(end, end += size)], {type: "image/jpeg"}));
  return {...message, files};
}
