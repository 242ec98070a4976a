import { SlimheadsError } from "../error.js";
import { range } from "../numbers.js";

/** The position before the first character. */
export const START = 0;
const [MOST_POSITIONS, DEEPEST] = [200, 20];
const ATOM = /^(?:\[\^?\]?(?:\\.|[^\]\\])*\]|\\[dwsDWS]|\\[^A-Za-z0-9]|[^\\()[|*+?{])/u;
const GROUP = /^\((?:\?:|\?P<\w+>|(?!\?))/;
const REPEAT = /^(?:([?*+])|\{(\d+)(,(\d*))?\})/;
const WILDCARD = /^(?:\.|\[\^|.*\\[wDWS])/;

/** A line's format, as positions with their characters and their successors. */
export class Pattern {
  /** By position and the model's column. */
  readonly allowed: boolean[][] = [[]];
  readonly follows = [new Set<number>()];
  readonly ends: Set<number>;
  #at = 0;
  #readings = 0;

  constructor(
    private readonly text: string,
    private readonly alphabet: string[],
  ) {
    this.ends = new Set(this.#choice([START], 0));
    if (this.#at < text.length) throw this.#unusable();
    if (this.allowed.length === 1) throw new SlimheadsError("A pattern is empty. Give one for each line of print.");
  }

  // Each of these takes the positions that may come before what it reads, and returns those at which that may end.

  #choice(before: number[], depth: number): number[] {
    const ends: number[] = [];
    let current = before;
    while (this.#at < this.text.length && this.text[this.#at] !== ")") {
      if (this.#take(/^\|/)) {
        ends.push(...current);
        current = before;
      } else {
        current = this.#repeated(current, depth);
      }
    }
    return [...new Set([...ends, ...current])];
  }

  /** A repeated part is read again for each of its copies. */
  #repeated(before: number[], depth: number): number[] {
    const start = this.#at;
    let firstPosition = this.allowed.length;
    let current = this.#part(before, depth);
    const repeat = this.#take(REPEAT);
    if (!repeat) return current;
    const [after, [least, most]] = [this.#at, bounds(repeat)];
    if (most < Math.max(least, 1) || (most > MOST_POSITIONS && most < Infinity)) throw this.#tooLong();
    const ends = least === 0 ? [...before] : [];
    for (let copies = 1; copies < (most < Infinity ? most : least); copies++) {
      if (copies >= least) ends.push(...current);
      [this.#at, before, firstPosition] = [start, current, this.allowed.length];
      current = this.#part(current, depth);
    }
    if (most === Infinity) {
      // The last copy may follow itself.
      const entries = before.flatMap((one) => [...this.follows[one]]).filter((next) => next >= firstPosition);
      for (const position of current) entries.forEach((entry) => this.follows[position].add(entry));
    }
    this.#at = after;
    return [...new Set([...ends, ...current])];
  }

  #part(before: number[], depth: number): number[] {
    const position = this.allowed.length;
    if (position > MOST_POSITIONS || ++this.#readings > 20 * MOST_POSITIONS || depth > DEEPEST) throw this.#tooLong();
    if (this.#take(GROUP)) {
      const ends = this.#choice(before, depth + 1);
      if (!this.#take(/^\)/)) throw this.#unusable();
      return ends;
    }
    const atom = this.#take(ATOM)?.[0];
    if (!atom) throw this.#unusable();
    // Readings have no spaces, and a pattern covers the whole line.
    if ([" ", "\\ ", "\\s", "^", "$"].includes(atom)) return before;
    for (const earlier of before) this.follows[earlier].add(position);
    this.allowed.push([false, ...this.#columns(atom)]);
    this.follows.push(new Set());
    return [position];
  }

  /** A model that lacks a character which is asked for would read another in its place. */
  #columns(atom: string): boolean[] {
    let regex: RegExp;
    try {
      regex = new RegExp(`^${translated(atom)}$`, "u");
    } catch (cause) {
      throw new SlimheadsError(`The pattern ${this.text} is not a regular expression.`, { cause });
    }
    const highest = Math.max(...[...`~${atom}`].map((character) => character.codePointAt(0)!));
    const candidates = WILDCARD.test(atom) ? [] : range(33, highest + 1).map((code) => String.fromCodePoint(code));
    const known = new Set(this.alphabet);
    const lacking = candidates.filter((character) => regex.test(character) && !known.has(character));
    const columns = this.alphabet.map((character) => regex.test(character));
    if (!lacking.length && columns.includes(true)) return columns;
    throw new SlimheadsError(`The model has no character for ${lacking.slice(0, 5).join("") || atom} in ${this.text}.`);
  }

  #take(regex: RegExp): RegExpExecArray | null {
    const match = regex.exec(this.text.slice(this.#at));
    this.#at += match?.[0].length ?? 0;
    return match;
  }

  #unusable(): SlimheadsError {
    return new SlimheadsError(
      `The pattern ${this.text} cannot be used from '${this.text.slice(this.#at) || "its end"}' on. ` +
        "It may hold characters, ., \\d, \\w, [sets] and (groups) with |, each with ?, *, +, {n} or {n,m}.",
    );
  }

  #tooLong(): SlimheadsError {
    return new SlimheadsError(
      `In the pattern ${this.text}, a range is reversed or passes ${MOST_POSITIONS} characters.`,
    );
  }
}

/** In Python, any sign may be escaped, a lone bracket is itself, and \w takes in every script. */
function translated(atom: string): string {
  const word = "\\p{L}\\p{N}_";
  if (atom === "\\w" || atom === "\\W") return `[${atom === "\\W" ? "^" : ""}${word}]`;
  return atom.replace(/\\w|\\[^A-Za-z0-9]|^[\]}]$|(?<=^\[\^?)\]/gu, (part) =>
    part === "\\w" ? word : `\\u{${part.replace(/^\\/, "").codePointAt(0)!.toString(16)}}`,
  );
}

function bounds([, sign, least, comma, most]: RegExpExecArray): [number, number] {
  if (sign) return [sign === "+" ? 1 : 0, sign === "?" ? 1 : Infinity];
  return [Number(least), Number(comma ? most || Infinity : least)];
}
