// Parses server-sent events from text that arrives in pieces.

export class EventParser {
  #partialLine = "";
  #id = "";
  /** @type {string[]} */
  #data = [];

  get isBetweenEvents() {
    return this.#partialLine === "" && this.#data.length === 0;
  }

  /** @param {string} piece */
  *feed(piece) {
    const lines = piece.split("\n");
    lines[0] = this.#partialLine + lines[0];
    this.#partialLine = lines.pop() ?? "";
    for (const line of lines) {
      if (line.startsWith("id:")) this.#id = line.slice(3).trim();
      else if (line.startsWith("data:")) this.#data.push(line.slice(5));
      else if (line.trim() === "" && this.#data.length > 0) {
        yield { id: this.#id, data: this.#data.splice(0).join("\n") };
      }
    }
  }
}
