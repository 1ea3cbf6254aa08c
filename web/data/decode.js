// The blocks of data in the page: base64 around gzip around columns, as block.c writes them.

const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });
const SEARCH_BATCH = 4096;

/** @param {string} text */
function fromBase64(text) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(text);
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

/** @param {string} name */
export async function unpackBlock(name) {
  const element = document.getElementById(`data-${name}`);
  if (!element) throw new Error(`the page has no #data-${name}`);
  const packed = new Response(fromBase64(element.textContent ?? ""));
  const unpacked = new Response(packed.body?.pipeThrough(new DecompressionStream("gzip")));
  return new Uint8Array(await unpacked.arrayBuffer());
}

/** @param {Uint8Array} bytes */
export function parseJson(bytes) {
  return JSON.parse(utf8.decode(bytes));
}

export class Reader {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.at = 0;
  }

  count() {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.bytes[this.at++];
      value += (byte & 127) * scale;
      if (!(byte & 128)) return value;
    }
  }

  /** The lowest bit is the sign, and "minus zero" is unknown. */
  signed() {
    const head = this.bytes[this.at++];
    const size = ((head & 127) >> 1) + (head & 128 ? this.count() * 64 : 0);
    return head & 1 ? -size || NaN : size;
  }

  /** @template {Float64Array | Int32Array} T @param {T} out @param {number} unknown */
  fill(out, unknown) {
    const isDifferences = this.count();
    for (let i = 0, previous = 0; i < out.length; i++) {
      const value = this.signed();
      if (Number.isNaN(value)) out[i] = unknown;
      else out[i] = previous = isDifferences ? previous + value : value;
    }
    return out;
  }

  numbers() {
    return this.fill(new Float64Array(this.count()), NaN);
  }

  ids() {
    return this.fill(new Int32Array(this.count()), -1);
  }

  /** @param {number} count */
  floats(count) {
    const values = new Float32Array(count);
    for (let i = 0; i < count; i++, this.at += 4) values[i] = this.view.getFloat32(this.at, true);
    return values;
  }

  /** @returns {Steps} */
  steps() {
    const grain = this.count();
    const times = this.numbers().map((time) => time * grain);
    const means = this.floats(Math.max(times.length - 1, 0));
    const isJoined = this.count();
    const lows = isJoined ? this.floats(means.length) : means;
    return { times, means, lows, highs: isJoined ? this.floats(means.length) : means };
  }
}

/** Their lengths, then the texts, each followed by a newline. @param {Uint8Array} block */
export function readTexts(block) {
  const reader = new Reader(block);
  const sizes = reader.ids();
  const offsets = new Float64Array(sizes.length + 1);
  offsets[0] = reader.at;
  for (let i = 0; i < sizes.length; i++) offsets[i + 1] = offsets[i] + sizes[i] + 1;

  /** @type {(first: number, after: number) => string} */
  const decode = (first, after) => utf8.decode(block.subarray(offsets[first], offsets[after] - 1));
  /** @type {Map<number, string>} */
  const cache = new Map();

  /** @type {Texts} */
  const texts = {
    get(id) {
      if (id < 0) return "";
      let text = cache.get(id);
      if (text === undefined) cache.set(id, (text = decode(id, id + 1)));
      return text;
    },
    find(word) {
      const found = new Uint8Array(sizes.length);
      const wanted = word.toLowerCase();
      for (let first = 0; first < sizes.length; first += SEARCH_BATCH) {
        const batch = decode(first, Math.min(first + SEARCH_BATCH, sizes.length)).toLowerCase();
        if (!batch.includes(wanted)) continue;
        batch.split("\n").forEach((text, i) => (found[first + i] = Number(text.includes(wanted))));
      }
      return found;
    },
  };
  return texts;
}
