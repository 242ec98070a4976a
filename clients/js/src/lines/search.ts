// Which print a picture holds. It takes the steps of slimheads/kinds/lines/reading/search.py.

import { Tensor } from "onnxruntime-web";
import type { Image } from "../image.js";
import type { InputSpec, Network } from "../model.js";
import { sum } from "../numbers.js";
import { beats, Steps, type Decoded } from "./decoding.js";
import { findLines, pyramid } from "./finder.js";
import type { Line } from "./line.js";
import { MARGIN, Strip } from "./strip.js";

const [SURE, ILLEGIBLE] = [0.9, 0.4]; // Confidences.
const [LEAST_SCORE, LEGIBLE] = [1, 2.5]; // Scores. One sure character has 2, and two have 3.
const [SAME_SIZE, HALF_SIZE] = [0.7, 0.45]; // Fractions of the main line's height.
const [NEAR_EDGE, FAR_FROM_EDGE] = [1.5, 3]; // In heights of the print.
const TURNABLE = new Set("0125689HIMNOSWXZbdlnopqsuxz-+=/:"); // Upside down, these are characters too.

/** A line with its reading, under no pattern. */
export interface Row {
  line: Line;
  strip: Strip;
  steps: Steps;
  decoded: Decoded;
  /** Whether it spells another text upside down. */
  isAmbiguous?: boolean;
}

interface Print {
  rows: Row[];
  /** Why they may not be all of the print, however clear they are. */
  doubt?: string;
}

export class Search {
  constructor(
    private readonly reader: Network,
    private readonly finder: Network,
    readonly spec: InputSpec,
    private readonly alphabet: string[],
  ) {}

  async read(image: Image, wanted: number): Promise<Print> {
    for (const grey of views(image)) {
      const found = await this.#inView(grey, wanted);
      if (found.rows.length) return found;
    }
    return { rows: [] };
  }

  async close(): Promise<void> {
    await Promise.all([this.reader.close(), this.finder.close()]);
  }

  async #inView(grey: Image, wanted: number): Promise<Print> {
    let crop: Print = { rows: [] };
    if (!this.spec.needs_finder && wanted === 1) {
      const row = await this.#whole(grey);
      if (row.decoded.score >= LEGIBLE || (row.decoded.text && grey.height <= this.spec.crop_height)) {
        crop = { rows: [row], doubt: doubtOf([row], grey) };
        if (row.decoded.confidence >= SURE) return crop;
      }
    }
    const found = await this.#found(pyramid(grey), wanted);
    if (scoreOf(crop) < scoreOf(found)) return found;
    return found.doubt === "unread_print" ? { ...crop, doubt: found.doubt } : crop;
  }

  async #whole(grey: Image): Promise<Row> {
    const strip = Strip.whole(grey, this.spec);
    const row = await this.#eitherWayUp(strip.area, strip);
    const place = (end: number) => grey.width * ((row.decoded.middles.at(end) ?? 0) / row.steps.rows.length - 0.5);
    const [first, last] = [place(0), place(-1)];
    return { ...row, line: row.line.moved((first + last) / 2, 0).sized(last - first, row.line.height) };
  }

  async #found(levels: Image[], wanted: number): Promise<Print> {
    let rows: Row[] = []; // The main one first.
    let seen: Line[] = [];
    const mainScore = () => rows[0]?.decoded.score ?? LEAST_SCORE;
    for await (const { leastHeight, lines } of findLines(this.finder, levels)) {
      // A larger copy measures the same print better.
      seen = [...seen.filter((line) => !liesIn(line, lines)), ...lines];
      for (const line of lines) {
        if (line.height < leastHeight || mainScore() >= LEGIBLE) continue;
        const upright = Math.cos(line.angle - (this.spec.direction ?? 0)) >= 0 ? line : line.turned();
        const row = await this.#eitherWayUp(upright, Strip.cut(levels, upright, this.spec));
        if (row.decoded.score > mainScore()) rows = [row];
      }
      if (!rows.length) continue;
      for (const line of lines) rows.push(...(await this.#furtherRow(levels, line, rows, wanted)));
      if (rows.length >= wanted && mainScore() >= LEGIBLE) break;
    }
    if (!rows.length) return { rows };
    const main = rows[0].line;
    let doubt = mainScore() < LEGIBLE && !this.spec.needs_finder ? "too_short" : doubtOf(rows, levels[0]);
    if (await this.#hasUnreadPrint(levels, seen, rows)) doubt = "unread_print";
    return { rows: rows.sort((one, other) => main.offsetOf(one.line).below - main.offsetOf(other.line).below), doubt };
  }

  /** A row that has lost its upper or its lower half is as small as small print, but cannot be read. */
  async #hasUnreadPrint(levels: Image[], seen: Line[], rows: Row[]): Promise<boolean> {
    const main = rows[0].line;
    const read = rows.map((row) => row.line);
    for (const line of seen) {
      if (liesIn(line, read) || line.height < HALF_SIZE * main.height) continue;
      if (line.height >= SAME_SIZE * main.height) return true;
      const aligned = line.alignedWith(main);
      if (aligned && (await this.#along(levels, aligned)).decoded.confidence <= ILLEGIBLE) return true;
    }
    return false;
  }

  /** The line's reading, if it is legible and runs above or below the rows so far. */
  async #furtherRow(levels: Image[], line: Line, rows: Row[], wanted: number): Promise<Row[]> {
    const main = rows[0].line;
    const isWanted = line.height >= SAME_SIZE * main.height || rows.length < wanted;
    const aligned = line.alignedWith(main);
    if (!(isWanted && aligned && rows.every((row) => row.line.isApart(line)))) return [];
    const row = await this.#along(levels, aligned);
    return row.decoded.score > LEAST_SCORE ? [row] : [];
  }

  async #eitherWayUp(line: Line, strip: Strip): Promise<Row> {
    const row = await this.#row(line, strip);
    const isSettled = this.spec.direction !== null && Math.cos(line.angle - this.spec.direction) > 0.5;
    if (row.decoded.confidence >= SURE && (isSettled || !isTurnable(row))) return row;
    const turned = await this.#row(line.turned(), strip.turned());
    const [best, other] = beats(turned.decoded, row.decoded) ? [turned, row] : [row, turned];
    const isClose = other.decoded.text !== best.decoded.text && !beats(best.decoded, other.decoded);
    return { ...best, isAmbiguous: isClose && !isSettled };
  }

  #along(levels: Image[], line: Line): Promise<Row> {
    return this.#row(line, Strip.cut(levels, line, this.spec));
  }

  async #row(line: Line, strip: Strip): Promise<Row> {
    const { image } = strip;
    const input = new Tensor("float32", image.planes(1), [1, 1, image.height, image.width]);
    const { probabilities } = await this.reader.run(input, ["probabilities"]);
    const steps = new Steps(probabilities.data as Float32Array, this.alphabet);
    return { line, strip, steps, decoded: steps.freely() };
  }
}

/** Grey; and then red and blue alone, for print that stands out only by its colour. */
function* views(image: Image): Generator<Image> {
  yield image.grey();
  if (image.channels === 1) return;
  const [red, blue] = [image.channel(0), image.channel(2)];
  if (red.pixels.some((level, at) => level !== blue.pixels[at])) yield* [red, blue];
}

function scoreOf({ rows }: Print): number {
  return sum(rows.map((row) => row.decoded.score));
}

function isTurnable(row: Row): boolean {
  return row.decoded.characters.every((character) => TURNABLE.has(character));
}

/** Whether each of its ends lies in the strip of a row. */
function liesIn(line: Line, rows: Line[]): boolean {
  const holds = (end: Line, row: Line) =>
    Math.abs(row.offsetOf(end).along) < row.length / 2 + MARGIN * row.height && !row.isApart(end);
  const ends = [-1, 1].map((side) => line.moved((side * (line.length - line.height)) / 2, 0));
  return ends.every((end) => rows.some((row) => holds(end, row)));
}

/** A crop is tight at both ends. Print that meets one edge and is far from the other may go on past it. */
function doubtOf(rows: Row[], grey: Image): string | undefined {
  const corners = rows.flatMap((row) => row.line.corners());
  const isAtEdge = (axis: "x" | "y", side: number) => {
    const places = corners.map((corner) => corner[axis]);
    const gaps = [Math.min(...places), side - Math.max(...places)].map((gap) => gap / rows[0].line.height);
    return Math.min(...gaps) < NEAR_EDGE && Math.max(...gaps) > FAR_FROM_EDGE;
  };
  if (isAtEdge("x", grey.width) || isAtEdge("y", grey.height)) return "at_edge";
  return rows[0].isAmbiguous && rows.every(isTurnable) ? "either_way_up" : undefined;
}
