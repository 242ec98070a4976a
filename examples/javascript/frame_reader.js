// From a camera frame to its string, as slimheads' Reader does it. Every constant comes from model.json.
// A line is { x, y, length, height, angle }: the box of its capitals about its middle, turned clockwise.

import * as ort from "onnxruntime-web";
import { lineWidth, planes } from "./inputs.js";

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

export class FrameReader {
  // `model` is model.json's value. `reader` and `finder` are model.onnx and finder.onnx, as addresses or bytes.
  static async open(model, reader, finder) {
    const sessions = { reader: await ort.InferenceSession.create(reader), finder: await ort.InferenceSession.create(finder) };
    return Object.assign(new FrameReader(), sessions, { model, spec: model.input, rules: model.finder });
  }

  // `frame` is { width, height, data } with RGBA bytes, as a canvas gives them. `patterns` has one text for each line.
  async read(frame, patterns = [], minConfidence = 0.9) {
    const lines = await this.#mainLines(frame, Math.max(patterns.length, 1));
    if (!lines.length) return { text: "", status: "no_text", confidence: 0, boxes: [] };
    const main = lines[0].line;
    lines.sort((one, other) => offset(main, one.line)[1] - offset(main, other.line)[1]);
    const fitted = patterns.length === lines.length ? lines.map((one, row) => this.#under(patterns[row], one)) : [null];
    const fits = fitted.every(Boolean), texts = fits ? fitted : lines;
    const confidence = texts.reduce((product, one) => product * one.confidence, lines[0].printProbability ?? 1);
    const status = patterns.length && !fits ? "no_match" : confidence >= minConfidence ? "ok" : "uncertain";
    return { text: texts.map((one) => this.#spell(one.columns)).join("\n"), status, confidence, boxes: lines.map((one) => one.line) };
  }

  async #mainLines(frame, wanted) {
    const { spec, rules } = this, { width, height } = frame;
    const cut = (stretch) => {
      const size = { width: lineWidth(frame, { ...spec, stretch }), height: spec.height, channels: 1 };
      return { ...size, data: planes(frame, size) };
    };
    let whole = spec.needs_finder || wanted > 1 ? null : await this.#read({ x: width / 2, y: height / 2, length: width, height, angle: 0 }, cut);
    if (whole && !(whole.evidence >= rules.firm_evidence || (height <= spec.crop_height && whole.evidence))) whole = null;
    if (whole?.confidence >= rules.sure) return [whole];
    const chosen = await this.#search({ width, height, data: planes(frame, { width, height, channels: 1 }) }, wanted);
    if (whole?.score >= sum(chosen.map((one) => one.score))) return [whole];
    if (chosen.length === 1 && !spec.needs_finder) chosen[0].printProbability = Math.min(chosen[0].evidence / rules.trusted_evidence, 1);
    return chosen;
  }

  // Halves the frame again and again, and looks from the smallest copy up.
  async #search(grey, wanted) {
    const { rules } = this, levels = [grey];
    for (let last = grey; Math.min(last.width, last.height) >= 2 * rules.least_side; last = levels.at(-1))
      levels.push(picture(last.width >> 1, last.height >> 1, (x, y, at = 2 * (y * last.width + x), { data } = last) =>
        (data[at] + data[at + 1] + data[at + last.width] + data[at + last.width + 1] + 2) >> 2));
    let found = [], chosen = [];
    const isEnough = () => chosen.length >= wanted && chosen[0].evidence >= rules.firm_evidence;
    const overlap = (one, other, [large, small] = one.height >= other.height ? [one, other] : [other, one], [along, below] = offset(large, small)) =>
      Math.abs(below) < rules.overlap * large.height && Math.abs(along) < (one.length + other.length) / 2;
    for (let level = levels.length - 1; level >= 0 && levels[level].data.length <= rules.most_pixels; level--) {
      for (const line of (await this.#lines(levels[level])).map((one) => scaled(one, 2 ** level))) {
        if (isEnough() && line.height < rules.smaller_print * chosen[0].line.height && !overlap(chosen[0].line, line)) continue;
        let one = await this.#along(levels, line);
        if (chosen.length && Math.cos(one.line.angle - chosen[0].line.angle) < -rules.parallel && !overlap(chosen[0].line, line))
          one = await this.#along(levels, turned(one.line), true);
        if (!one.evidence || found.some((rival) => overlap(rival.line, line) && one.score + rules.later_bonus <= rival.score)) continue;
        found = [...found.filter((rival) => !overlap(rival.line, line)), one];
        const salience = (each) => Math.min(each.evidence, rules.firm_evidence) ** 2 * each.line.height;
        const [main, ...others] = found.toSorted((first, second) => salience(second) - salience(first));
        chosen = [main];
        for (const other of others) {
          const ratio = other.line.height / main.line.height;
          const isAlike = Math.min(ratio, 1 / ratio) > rules.same_size && other.evidence > rules.least_evidence;
          if (Math.cos(other.line.angle - main.line.angle) > rules.parallel && (isAlike || chosen.length < wanted)) chosen.push(other);
        }
      }
      if (isEnough() && chosen.every((one) => one.line.height >= rules.firm_height * 2 ** level)) break;
    }
    return chosen;
  }

  // The finder's map -> a bar for each connected core, with the pieces of one line joined.
  async #lines(grey) {
    const { rules } = this, padded = (side) => Math.ceil(side / rules.side_step) * rules.side_step;
    const input = picture(padded(grey.width), padded(grey.height), (x, y) => pixelOf(grey, x, y));
    const { data, dims: [rows, columns] } = await this.#run(this.finder, input, rules.tensor), cores = [], lines = [];
    for (let first = 0; first < data.length; first++) {
      if (data[first] <= rules.threshold) continue;
      const core = [[first % columns, Math.floor(first / columns)]];
      data[first] = 0;
      for (const [x, y] of core)
        for (let row = Math.max(y - 1, 0); row <= Math.min(y + 1, rows - 1); row++)
          for (let column = Math.max(x - 1, 0); column <= Math.min(x + 1, columns - 1); column++)
            if (data[row * columns + column] > rules.threshold) (data[row * columns + column] = 0), core.push([column, row]);
      cores.push(core);
    }
    for (const core of cores.sort((one, other) => other.length - one.length).slice(0, 3 * rules.most_lines)) {
      const mean = (term) => sum(core.map(([x, y]) => term(x, y))) / core.length, x0 = mean((x) => x), y0 = mean((_, y) => y);
      const across = mean((x) => (x - x0) ** 2), down = mean((_, y) => (y - y0) ** 2), both = mean((x, y) => (x - x0) * (y - y0));
      const length = Math.sqrt(6 * (across + down + Math.hypot(across - down, 2 * both)) + 1), angle = Math.atan2(2 * both, across - down) / 2;
      const piece = scaled({ x: x0 + 0.5, y: y0 + 0.5, length, height: core.length / length / rules.core, angle }, rules.cell);
      if (piece.height < rules.least_height) continue;
      const place = lines.findIndex((line, _, __, [along, below] = offset(line, piece)) =>
        Math.min(piece.height / line.height, line.height / piece.height) > rules.alike && Math.abs(below) < rules.aside * line.height &&
        Math.abs(along) - (line.length + piece.length) / 2 < rules.widest_gap * line.height);
      if (place < 0) { lines.push(piece); continue; }
      const line = lines[place], [along, below] = offset(line, piece), ratio = piece.length / (line.length + piece.length);
      const start = Math.min(-line.length, 2 * along - piece.length) / 2, end = Math.max(line.length, 2 * along + piece.length) / 2;
      lines[place] = { ...moved(line, (start + end) / 2, ratio * below), length: end - start, height: line.height + ratio * (piece.height - line.height) };
    }
    return lines.slice(0, rules.most_lines);
  }

  // Reads a line, and follows it for as long as its print runs on into the strip's margins.
  async #along(levels, first, isUpright = false) {
    const { spec, rules } = this, span = (line) => line.length + 2 * rules.margin * line.height;
    const cut = (line) => (stretch) => {
      const down = line.height / rules.print_height, level = clamp(Math.floor(Math.log2(down) + 0.3), 0, levels.length - 1);
      const width = clamp(Math.round((span(line) * stretch) / down / spec.step) * spec.step, spec.min_width, spec.max_width);
      return picture(width, spec.height, (column, row) => {
        const point = moved(line, ((column + 0.5) / width - 0.5) * span(line), (row + 0.5 - spec.height / 2) * down);
        const x = point.x / 2 ** level - 0.5, y = point.y / 2 ** level - 0.5, left = Math.floor(x), top = Math.floor(y);
        const blend = (at) => pixelOf(levels[level], left, at) * (left + 1 - x) + pixelOf(levels[level], left + 1, at) * (x - left);
        return Math.round(blend(top) * (top + 1 - y) + blend(top + 1) * (y - top));
      });
    };
    let one = await this.#read(first, cut(first), isUpright);
    for (let turn = 0; turn < rules.most_follows && one.evidence; turn++) {
      const { line } = one, at = (middle) => span(line) * (middle / one.steps.length - 0.5);
      const start = Math.min(-line.length / 2, at(one.middles[0]) - line.height / 2);
      const end = Math.max(line.length / 2, at(one.middles.at(-1)) + line.height / 2);
      if (end - start < line.length + line.height / 2) break;
      const grown = { ...moved(line, (start + end) / 2, 0), length: end - start }, longer = await this.#read(grown, cut(grown), true);
      if (longer.evidence < one.evidence - 0.5) break;
      one = longer;
    }
    return one;
  }

  // Either way up; and again, squeezed, if the characters are wide. `cut` gives the strip at a stretch.
  async #read(line, cut, isUpright = false, stretch = null) {
    const { spec, rules } = this, strip = cut(stretch ?? spec.stretch);
    const turnBelow = isUpright ? 0 : Math.abs(Math.tan(line.angle)) > 1 ? 1 : this.model.turn_below;
    let one = await this.#decode(line, strip);
    if (one.confidence < turnBelow) {
      const rival = await this.#decode(turned(line), { ...strip, data: strip.data.toReversed() });
      if (one.confidence < turnBelow * rival.confidence) one = { ...rival, confidence: rival.confidence * (1 - one.confidence) };
    }
    const pitch = one.middles.length >= 3 ? (spec.step * (one.middles.at(-1) - one.middles[0])) / (one.middles.length - 1) : 0;
    if (!stretch && pitch > rules.widest_pitch && one.confidence < rules.sure) return this.#read(line, cut, isUpright, (spec.stretch * rules.usual_pitch) / pitch);
    return { ...one, score: one.evidence + one.confidence };
  }

  // The likeliest column at each step, without repeats and then without blanks. Evidence counts the sure characters.
  async #decode(line, strip) {
    const { data, dims: [, count, width] } = await this.#run(this.reader, strip, "probabilities"), { rules } = this;
    const steps = Array.from({ length: count }, (_, at) => data.subarray(at * width, (at + 1) * width));
    const path = steps.map((step) => step.indexOf(Math.max(...step))), columns = [], middles = [], peaks = [];
    for (let start = 0, end = 0; start < count; start = end) {
      while (path[end] === path[start]) end++;
      if (!path[start]) continue;
      columns.push(path[start]), middles.push((start + end) / 2), peaks.push(steps.slice(start, end).reduce((a, b) => (b[path[start]] > a[path[start]] ? b : a)));
    }
    const sure = columns.map((column, place) => peaks[place][column] ** 2), all = sum(sure);
    const solid = sum(sure.filter((_, place) => !rules.strokes.includes(this.#spell([columns[place]]))));
    const evidence = all >= sure.length / 2 && (solid >= rules.least_solid || all >= rules.firm_evidence) ? all : 0;
    return { line, steps, columns, middles, peaks, evidence, confidence: probability(steps, columns, (step, place) => step[columns[place]]) };
  }

  // The reading if it fits the pattern, which may settle O against 0 and I against 1 where the model itself wavers.
  #under(pattern, one) {
    const whole = new RegExp(`^(?:${pattern.replaceAll(" ", "")})$`), fits = (columns) => whole.test(this.#spell(columns));
    const twins = (column) => [...(this.rules.look_alikes.find((group) => group.includes(this.#spell([column]))) ?? "")]
      .map((name) => this.model.alphabet.indexOf(name) + 1).filter((twin) => twin && twin !== column);
    let texts = [[]];
    one.columns.forEach((column, place) => {
      const options = [column, ...twins(column).filter((twin) => one.peaks[place][twin] > this.rules.plausible * one.peaks[place][column])];
      texts = options.flatMap((option) => texts.map((text) => [...text, option])).slice(0, 4096);
    });
    const columns = texts.find(fits);
    if (!columns) return null;
    const ruledOut = columns.map((column, place) => twins(column).filter((twin) => !fits(columns.with(place, twin))));
    return { columns, confidence: probability(one.steps, columns, (step, place, added = sum(ruledOut[place].map((twin) => step[twin]))) =>
      step[columns[place]] + (step[columns[place]] > this.rules.plausible * added ? added : 0)) };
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
