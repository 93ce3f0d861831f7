import type { Transform } from "node:stream";
import type { NativeRedactor } from "./native.js";

/** A source that is quiet for this many milliseconds has paused. */
const PAUSE = 20;
/** Extra room in the output, for the few bytes held back from the previous chunk. */
const SPARE = 16;
/** Outputs share one buffer of up to this size, because allocating a buffer for each takes longer than redacting. */
const SLAB = 520 << 10;

function bytes(chunk: Uint8Array | string): Uint8Array {
  if (typeof chunk === "string") return Buffer.from(chunk);
  if (chunk instanceof Uint8Array) return chunk;
  throw new TypeError("a chunk must be a string, a Buffer or a Uint8Array");
}

/** Replaces each secret, in any of its forms, with `[redacted:NAME]`, however the input is cut. */
export class Redactor {
  readonly #native: NativeRedactor;
  #slab = Buffer.alloc(0);
  #used = 0;
  /** The high surrogate that ended the previous string chunk, kept until its other half arrives. */
  #half = "";
  /** Names of the secrets that are too weak to mask anywhere but after their name or in a URL. */
  readonly weak: readonly string[];

  /** @internal */
  constructor(native: NativeRedactor) {
    this.#native = native;
    this.weak = native.weak();
    native.belongTo(this);
  }

  #output(step: () => number): Buffer {
    const output = Buffer.allocUnsafe(step());
    if (output.length > 0) this.#native.take(output);
    return output;
  }

  /** `chunk` as bytes. A character that is split across two strings is put together. */
  #whole(chunk: Uint8Array | string): Uint8Array {
    const before = this.#half;
    this.#half = "";
    if (typeof chunk !== "string") return before ? Buffer.concat([bytes(before), bytes(chunk)]) : bytes(chunk);
    const text = before + chunk;
    const last = text.charCodeAt(text.length - 1);
    if (!(last >= 0xd800 && last <= 0xdbff)) return bytes(text);
    this.#half = text.slice(-1);
    return bytes(text.slice(0, -1));
  }

  /** Masks one more secret from now on, everywhere. */
  add(name: string, value: Uint8Array | string): void {
    this.#native.add(name, bytes(value));
  }

  /** Returns what can be shown so far. Bytes that could still become a match are held back. */
  push(chunk: Uint8Array | string): Buffer {
    const input = this.#whole(chunk);
    const wanted = input.length + SPARE;
    if (this.#used + wanted > this.#slab.length) {
      this.#slab = Buffer.alloc(wanted > SLAB / 4 ? wanted : Math.min(SLAB, wanted * 64));
      this.#used = 0;
    }
    const start = this.#used;
    const length = this.#native.push(input, this.#slab, start);
    if (start + length > this.#slab.length) return this.#output(() => length);
    this.#used += length;
    return this.#slab.subarray(start, this.#used);
  }

  /** Call this when the source pauses. It returns the bytes held back; if they began a secret, the rest is still masked. */
  idle(): Buffer {
    return this.#output(() => this.#native.idle());
  }

  /** Returns the last of the stream, and frees the redactor. */
  finish(): Buffer {
    if (this.#half) return Buffer.concat([this.push(Buffer.alloc(0)), this.finish()]);
    return this.#output(() => this.#native.finish());
  }

  /** Redacts one whole text, and leaves the stream as it is. */
  redact(text: string): string {
    return this.#output(() => this.#native.redact(bytes(text))).toString();
  }

  /** This redactor as a stream, which calls `idle` and `finish` itself. */
  stream(): Transform {
    const stream: typeof import("node:stream") = require("node:stream");
    let pause: NodeJS.Timeout | undefined;
    const emit = (step: () => Buffer, done: (error?: Error) => void): void => {
      clearTimeout(pause);
      let output: Buffer;
      try {
        output = step();
      } catch (error) {
        return done(error as Error);
      }
      if (output.length > 0) transform.push(output);
      done();
    };
    const idle = (): void => emit(() => this.idle(), (error) => error && transform.destroy(error));
    const transform = new stream.Transform({
      decodeStrings: false,
      transform: (chunk: Buffer | string, encoding, done) =>
        emit(
          () => this.push(typeof chunk === "string" && !/^utf-?8$/i.test(encoding) ? Buffer.from(chunk, encoding) : chunk),
          (error) => {
            pause = setTimeout(idle, PAUSE);
            done(error);
          },
        ),
      flush: (done) => emit(() => this.finish(), done),
      destroy: (error, done) => emit(() => this.finish().subarray(0, 0), () => done(error)),
    });
    return transform;
  }
}
