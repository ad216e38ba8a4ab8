// Cuts a stream of server-sent events into events.

export class EventParser {
  #partOfLine = "";
  #id = "";
  /** @type {string[]} */
  #data = [];

  get isBetweenEvents() {
    return this.#partOfLine === "" && this.#data.length === 0;
  }

  /** @param {string} piece */
  *feed(piece) {
    const lines = piece.split("\n");
    lines[0] = this.#partOfLine + lines[0];
    this.#partOfLine = lines.pop() ?? "";
    for (const line of lines) {
      if (line.startsWith("id:")) this.#id = line.slice(3).trim();
      else if (line.startsWith("data:")) this.#data.push(line.slice(5));
      else if (line.trim() === "" && this.#data.length > 0) {
        yield { id: this.#id, data: this.#data.splice(0).join("\n") };
      }
    }
  }
}
