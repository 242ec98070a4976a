// From a camera frame to its string, as slimheads' Reader does it.
// A line is { x, y, length, height, angle }: the box of its capitals about its middle, turned clockwise.

import * as ort from "onnxruntime-web";
import { lineWidth, planes } from "./inputs.js";

// The Python package's reading/ folder explains these.
const LEAST_SIDE = 16, MOST_PIXELS = 8e6, SIDE_STEP = 8, CELL = 2, CORE = 0.5, LEAST_HEIGHT = 8, FIRM_HEIGHT = 16;
const MOST_LINES = 16, PRINT_HEIGHT = 21, MARGIN = 2.5, SURE = 0.9, LEAST_SCORE = 1, LEGIBLE = 2.5, SAME_SIZE = 0.7;
const HALF_SIZE = 0.45, ILLEGIBLE = 0.05, NEAR_EDGE = 1, FAR_FROM_EDGE = 3, PLAUSIBLE = 0.02, LOOK_ALIKES = ["0Oo", "1Il"];
const TURNABLE = /^[-0125689HIMNOSWXZbdlnopqsuxz+=/:]*$/;

const sum = (values) => values.reduce((total, value) => total + value, 0);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const scaled = (line, by) => ({ ...line, x: line.x * by, y: line.y * by, length: line.length * by, height: line.height * by });
const turned = (line) => ({ ...line, angle: line.angle + Math.PI });
const moved = (line, along, below, cos = Math.cos(line.angle), sin = Math.sin(line.angle)) =>
  ({ ...line, x: line.x + along * cos - below * sin, y: line.y + along * sin + below * cos });
const offset = (line, to, cos = Math.cos(line.angle), sin = Math.sin(line.angle)) =>
  [(to.x - line.x) * cos + (to.y - line.y) * sin, (to.y - line.y) * cos - (to.x - line.x) * sin];
const picture = (width, height, pixel) =>
  ({ width, height, data: Float32Array.from({ length: width * height }, (_, at) => pixel(at % width, Math.floor(at / width))) });
const pixelOf = ({ width, height, data }, x, y) => data[clamp(y, 0, height - 1) * width + clamp(x, 0, width - 1)];

const beats = (row, other) => row.score > other.score + 1;
const isApart = (row, line) => Math.abs(offset(row, line)[1]) > (row.height + line.height) / 3;

// In the other's direction; null if it lies askew to that. A lone character has no direction of its own.
function alignedWith(line, other) {
  if (Math.abs(Math.sin(line.angle - other.angle)) * line.length > 1.5 * line.height) return null;
  if (line.length < 3 * line.height) return { ...line, angle: other.angle };
  return Math.cos(line.angle - other.angle) > 0 ? line : turned(line);
}

// Whether each of its ends lies in the strip of a row.
function isRead(line, rows) {
  const liesIn = (end, row) => Math.abs(offset(row, end)[0]) < row.length / 2 + MARGIN * row.height && !isApart(row, end);
  const ends = [-1, 1].map((side) => moved(line, (side * (line.length - line.height)) / 2, 0));
  return ends.every((end) => rows.some((row) => liesIn(end, row.line)));
}

// The frame and its halvings.
function pyramid(grey) {
  const levels = [grey];
  for (let last = grey; Math.min(last.width, last.height) >= 2 * LEAST_SIDE; last = levels.at(-1)) {
    const pair = (x, y) => pixelOf(last, 2 * x, y) + pixelOf(last, 2 * x + 1, y);
    levels.push(picture(last.width >> 1, last.height >> 1, (x, y) => (pair(x, 2 * y) + pair(x, 2 * y + 1) + 2) >> 2));
  }
  return levels;
}

export class FrameReader {
  // `model` is model.json's value. `reader` and `finder` are model.onnx and finder.onnx, as addresses or bytes.
  static async open(model, reader, finder) {
    const sessions = { reader: await ort.InferenceSession.create(reader), finder: await ort.InferenceSession.create(finder) };
    return Object.assign(new FrameReader(), sessions, { model, spec: model.input });
  }

  // `frame` is { width, height, data } with RGBA bytes, as a canvas gives them. `patterns` has one text for each line.
  async read(frame, patterns = [], minConfidence = 0.9) {
    const { rows, doubt } = await this.#print(frame, patterns.length || (this.spec.rows ?? 1));
    if (!rows.length) return { text: "", status: "no_text", reason: "no_print", confidence: 0, boxes: [] };
    const fitted = patterns.length === rows.length ? rows.map((row, at) => this.#under(patterns[at], row)) : [null];
    const fits = fitted.every(Boolean), texts = fits ? fitted : rows;
    const confidence = texts.reduce((product, row) => product * row.confidence, doubt ? 0.5 : 1);
    const reason = patterns.length && !fits ? "pattern" : doubt ?? (confidence < minConfidence ? "low_confidence" : null);
    const status = reason === "pattern" ? "no_match" : reason ? "uncertain" : "ok";
    const text = texts.map((row) => this.#spell(row.columns)).join("\n");
    return { text, status, reason, confidence, boxes: rows.map((row) => row.line) };
  }

  // The picture read as one line, if that is sure or better than what the finder leads to.
  async #print(frame, wanted) {
    const { spec } = this, { width, height } = frame;
    let crop = { rows: [] };
    if (!spec.needs_finder && wanted === 1) {
      const row = await this.#whole(frame);
      if (row.score >= LEGIBLE || (row.columns.length && height <= spec.crop_height)) {
        crop = { rows: [row], doubt: this.#doubt([row], frame) };
        if (row.confidence >= SURE) return crop;
      }
    }
    const found = await this.#found({ width, height, data: planes(frame, { width, height, channels: 1 }) }, wanted);
    const score = ({ rows }) => sum(rows.map((row) => row.score));
    if (score(crop) < score(found)) return found;
    return found.doubt === "unread_print" ? { ...crop, doubt: found.doubt } : crop;
  }

  async #whole(frame) {
    const { width, height } = frame, size = { width: lineWidth(frame, this.spec), height: this.spec.height, channels: 1 };
    const line = { x: width / 2, y: height / 2, length: width, height, angle: 0 };
    const row = await this.#eitherWayUp(line, { ...size, data: planes(frame, size) });
    const [first, last] = [0, -1].map((end) => width * ((row.middles.at(end) ?? 0) / row.steps.length - 0.5));
    return { ...row, line: { ...moved(row.line, (first + last) / 2, 0), length: last - first } };
  }

  // Looks from the smallest copy of the frame up. All that is as large as the main line must be read.
  async #found(grey, wanted) {
    const levels = pyramid(grey), finest = levels.findIndex((level) => level.data.length <= MOST_PIXELS), seen = [];
    let rows = []; // The main one first.
    for (let level = levels.length - 1; level >= finest; level--) {
      const lines = (await this.#lines(levels[level])).map((line) => scaled(line, 2 ** level));
      seen.push(...lines);
      for (const line of lines) {
        if (rows[0]?.score >= LEGIBLE || (level > finest && line.height < FIRM_HEIGHT * 2 ** level)) continue;
        const likely = Math.cos(line.angle - (this.spec.direction ?? 0)) >= 0 ? line : turned(line);
        const row = await this.#eitherWayUp(likely, this.#strip(levels, likely));
        if (row.score > (rows[0]?.score ?? LEAST_SCORE)) rows = [row];
      }
      for (const line of rows.length ? lines : []) {
        const isWanted = line.height >= SAME_SIZE * rows[0].line.height || rows.length < wanted;
        const aligned = isWanted && rows.every((row) => isApart(row.line, line)) && alignedWith(line, rows[0].line);
        const row = aligned && (await this.#decode(aligned, this.#strip(levels, aligned)));
        if (row && row.score > LEAST_SCORE) rows.push(row);
      }
      if (rows.length >= wanted && rows[0].score >= LEGIBLE) break;
    }
    if (!rows.length) return { rows };
    const [main] = rows;
    let doubt = main.score >= LEGIBLE || this.spec.needs_finder ? this.#doubt(rows, grey) : "too_short";
    for (const line of seen)
      if (!isRead(line, rows) && !(await this.#isSmallPrint(levels, line, main.line))) doubt = "unread_print";
    return { rows: rows.toSorted((one, other) => offset(main.line, one.line)[1] - offset(main.line, other.line)[1]), doubt };
  }

  // A row that has lost its upper or its lower half is small too, but cannot be read.
  async #isSmallPrint(levels, line, main) {
    if (line.height < HALF_SIZE * main.height) return true;
    if (line.height >= SAME_SIZE * main.height) return false;
    const aligned = alignedWith(line, main);
    return !aligned || (await this.#decode(aligned, this.#strip(levels, aligned))).confidence > ILLEGIBLE;
  }

  // A crop is tight at both ends. Print that meets one edge and is far from the other may go on past it.
  #doubt(rows, { width, height }) {
    const corners = rows.flatMap(({ line }) =>
      [-0.5, 0.5].flatMap((along) => [-0.5, 0.5].map((below) => moved(line, along * line.length, below * line.height))));
    for (const [axis, side] of [["x", width], ["y", height]]) {
      const places = corners.map((corner) => corner[axis]);
      const gaps = [Math.min(...places), side - Math.max(...places)].map((gap) => gap / rows[0].line.height);
      if (Math.min(...gaps) < NEAR_EDGE && Math.max(...gaps) > FAR_FROM_EDGE) return "at_edge";
    }
    return rows[0].isAmbiguous && rows.every((row) => TURNABLE.test(this.#spell(row.columns))) ? "either_way_up" : null;
  }

  // The finder's map -> a bar for each connected core, with the pieces of one line joined.
  async #lines(grey) {
    const padded = (side) => Math.ceil(side / SIDE_STEP) * SIDE_STEP;
    const input = picture(padded(grey.width), padded(grey.height), (x, y) => pixelOf(grey, x, y));
    const { data, dims: [rows, columns] } = await this.#run(this.finder, input, "cores"), cores = [], lines = [];
    for (let first = 0; first < data.length; first++) {
      if (data[first] <= 0.5) continue;
      const core = [[first % columns, Math.floor(first / columns)]];
      data[first] = 0;
      for (const [x, y] of core)
        for (let row = Math.max(y - 1, 0); row <= Math.min(y + 1, rows - 1); row++)
          for (let column = Math.max(x - 1, 0); column <= Math.min(x + 1, columns - 1); column++)
            if (data[row * columns + column] > 0.5) (data[row * columns + column] = 0), core.push([column, row]);
      cores.push(core);
    }
    for (const core of cores.sort((one, other) => other.length - one.length).slice(0, 3 * MOST_LINES)) {
      const mean = (term) => sum(core.map(([x, y]) => term(x, y))) / core.length, x0 = mean((x) => x), y0 = mean((_, y) => y);
      const across = mean((x) => (x - x0) ** 2), down = mean((_, y) => (y - y0) ** 2), both = mean((x, y) => (x - x0) * (y - y0));
      const length = Math.sqrt(6 * (across + down + Math.hypot(across - down, 2 * both)) + 1), angle = Math.atan2(2 * both, across - down) / 2;
      const piece = scaled({ x: x0 + 0.5, y: y0 + 0.5, length, height: core.length / length / CORE, angle }, CELL);
      if (piece.height < LEAST_HEIGHT) continue;
      const place = lines.findIndex((line) => Math.min(piece.height / line.height, line.height / piece.height) > 0.6 &&
        Math.abs(offset(line, piece)[1]) < 0.4 * line.height && alignedWith(piece, line));
      if (place < 0) { lines.push(piece); continue; }
      const line = lines[place], [along, below] = offset(line, piece), ratio = piece.length / (line.length + piece.length);
      const start = Math.min(-line.length, 2 * along - piece.length) / 2, end = Math.max(line.length, 2 * along + piece.length) / 2;
      lines[place] = { ...moved(line, (start + end) / 2, ratio * below), length: end - start, height: line.height + ratio * (piece.height - line.height) };
    }
    const prominence = (line) => line.height * Math.min(line.length, 4 * line.height);
    return lines.sort((one, other) => prominence(other) - prominence(one)).slice(0, MOST_LINES);
  }

  // The line cut out level, from the copy of the frame that is nearest to the reader's scale.
  #strip(levels, line) {
    const { spec } = this, span = line.length + 2 * MARGIN * line.height, down = line.height / PRINT_HEIGHT;
    const level = clamp(Math.floor(Math.log2(down) + 0.3), 0, levels.length - 1);
    const width = clamp(Math.round(span / down / spec.step) * spec.step, spec.min_width, spec.max_width);
    return picture(width, spec.height, (column, row) => {
      const point = moved(line, ((column + 0.5) / width - 0.5) * span, (row + 0.5 - spec.height / 2) * down);
      const x = point.x / 2 ** level - 0.5, y = point.y / 2 ** level - 0.5, left = Math.floor(x), top = Math.floor(y);
      const blend = (at) => pixelOf(levels[level], left, at) * (left + 1 - x) + pixelOf(levels[level], left + 1, at) * (x - left);
      return Math.round(blend(top) * (top + 1 - y) + blend(top + 1) * (y - top));
    });
  }

  async #eitherWayUp(line, strip) {
    const row = await this.#decode(line, strip), direction = this.spec.direction ?? null;
    const isSettled = direction !== null && Math.cos(line.angle - direction) > 0.5;
    if (row.confidence >= SURE && (isSettled || !TURNABLE.test(this.#spell(row.columns)))) return row;
    const upsideDown = await this.#decode(turned(line), { ...strip, data: strip.data.toReversed() });
    const [best, other] = beats(upsideDown, row) ? [upsideDown, row] : [row, upsideDown];
    const isClose = this.#spell(other.columns) !== this.#spell(best.columns) && !beats(best, other);
    return { ...best, isAmbiguous: isClose && !isSettled };
  }

  // The likeliest column at each step, without repeats and then without blanks.
  async #decode(line, strip) {
    const { data, dims: [, count, width] } = await this.#run(this.reader, strip, "probabilities");
    const steps = Array.from({ length: count }, (_, at) => data.subarray(at * width, (at + 1) * width));
    const path = steps.map((step) => step.indexOf(Math.max(...step))), columns = [], middles = [], peaks = [];
    for (let start = 0, end = 0; start < count; start = end) {
      while (path[end] === path[start]) end++;
      if (!path[start]) continue;
      columns.push(path[start]), middles.push((start + end) / 2), peaks.push(steps.slice(start, end).reduce((a, b) => (b[path[start]] > a[path[start]] ? b : a)));
    }
    const confidence = probability(steps, columns, (step, place) => step[columns[place]]);
    const score = sum(columns.map((column, place) => peaks[place][column])) + confidence;
    return { line, steps, columns, middles, peaks, confidence, score };
  }

  // The reading if it fits the pattern, which may settle O against 0 and I against 1 where the model itself wavers.
  #under(pattern, one) {
    const whole = new RegExp(`^(?:${pattern.replaceAll(" ", "")})$`), fits = (columns) => whole.test(this.#spell(columns));
    const twins = (column) => [...(LOOK_ALIKES.find((group) => group.includes(this.#spell([column]))) ?? "")]
      .map((name) => this.model.alphabet.indexOf(name) + 1).filter((twin) => twin && twin !== column);
    let texts = [[]];
    one.columns.forEach((column, place) => {
      const options = [column, ...twins(column).filter((twin) => one.peaks[place][twin] > PLAUSIBLE * one.peaks[place][column])];
      texts = options.flatMap((option) => texts.map((text) => [...text, option])).slice(0, 4096);
    });
    const columns = texts.find(fits);
    if (!columns) return null;
    const ruledOut = columns.map((column, place) => twins(column).filter((twin) => !fits(columns.with(place, twin))));
    return { columns, confidence: probability(one.steps, columns, (step, place, added = sum(ruledOut[place].map((twin) => step[twin]))) =>
      step[columns[place]] + (step[columns[place]] > PLAUSIBLE * added ? added : 0)) };
  }

  #spell = (columns) => columns.map((column) => this.model.alphabet[column - 1]).join("");
  #run = async (session, { width, height, data }, output) =>
    (await session.run({ [this.spec.tensor]: new ort.Tensor(data, [1, 1, height, width]) }))[output];
}

// Of a text: the sum over all the ways in which its characters can be spread over the steps. Odd states are characters.
function probability(steps, columns, probabilityAt) {
  let states = Array.from({ length: 2 * columns.length + 1 }, (_, state) => Number(state === 0));
  for (const step of steps)
    states = states.map((own, state, old, place = state >> 1) => state % 2 === 0 ? (own + (old[state - 1] ?? 0)) * step[0]
      : (own + old[state - 1] + (place && columns[place] !== columns[place - 1] ? old[state - 2] : 0)) * probabilityAt(step, place));
  return columns.length ? Math.min(states.at(-1) + states.at(-2), 1) : 0;
}
