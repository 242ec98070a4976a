import type { Box } from "../frame.js";
import { Image } from "../image.js";
import type { InputSpec } from "../model.js";
import { clamp, range, round, sum } from "../numbers.js";
import { Line } from "./line.js";

/** In heights, at each end. The reader sees there what the finder has missed. */
export const MARGIN = 2.5;

/** A line as the model takes it, cut level out of its frame. */
export class Strip {
  private constructor(
    readonly image: Image,
    /** What it covers of the frame. */
    readonly area: Line,
    /** In its own pixels, where the print is known to lie in its middle. */
    private readonly printHeight?: number,
  ) {}

  static whole(grey: Image, spec: InputSpec): Strip {
    const { width, height } = grey;
    const image = grey.resized(allowedWidth((width * spec.stretch * spec.height) / height, spec), spec.height);
    return new Strip(image, new Line(width / 2, height / 2, width, height, 0));
  }

  /** It samples the level nearest to its own scale, so that no dot falls between samples. */
  static cut(levels: Image[], line: Line, spec: InputSpec): Strip {
    const down = line.height / spec.print_height;
    const area = line.sized(line.length + 2 * MARGIN * line.height, down * spec.height);
    const image = new Image(allowedWidth((area.length * spec.stretch) / down, spec), spec.height);
    const number = clamp(Math.floor(Math.log2(down) + 0.3), 0, levels.length - 1);
    const small = new Strip(image, area.scaled(2 ** -number));
    for (let y = 0; y < image.height; y++) {
      const [first, second] = [small.#toFrame(0.5, y + 0.5), small.#toFrame(1.5, y + 0.5)];
      const [stepX, stepY] = [second.x - first.x, second.y - first.y];
      for (let x = 0; x < image.width; x++) {
        image.pixels[y * image.width + x] = levels[number].sample(first.x - 0.5 + x * stepX, first.y - 0.5 + x * stepY);
      }
    }
    return new Strip(image, area, spec.print_height);
  }

  turned(): Strip {
    const image = new Image(this.image.width, this.image.height);
    image.pixels.set(this.image.pixels.toReversed());
    return new Strip(image, this.area.turned(), this.printHeight);
  }

  /** The characters' boxes in the frame, from the columns at which the model marks them. */
  boxes(marks: number[], left: number, top: number): Box[] {
    const { image, printHeight } = this;
    const [high, low] = printHeight
      ? [(image.height - printHeight) / 2, (image.height + printHeight) / 2]
      : busiestRows(image);
    const reach = round(0.75 * (round(low) - round(high)));
    return inkedSpans(inkByColumn(image, round(high), round(low)), marks, reach).map((span) => {
      const corners = span.flatMap((x) => [this.#toFrame(x, high), this.#toFrame(x, low)]);
      const xs = corners.map((corner) => Math.max(corner.x, 0));
      const ys = corners.map((corner) => Math.max(corner.y, 0));
      const [x, y] = [Math.min(...xs), Math.min(...ys)];
      return [round(x + left), round(y + top), round(Math.max(...xs) - x), round(Math.max(...ys) - y)];
    });
  }

  #toFrame(x: number, y: number): Line {
    const { area, image } = this;
    return area.moved((x / image.width - 0.5) * area.length, (y / image.height - 0.5) * area.height);
  }
}

function allowedWidth(width: number, spec: InputSpec): number {
  return clamp(Math.round(width / spec.step) * spec.step, spec.min_width, spec.max_width);
}

/** The run of rows with the most upright strokes. */
function busiestRows({ pixels, width, height }: Image): [number, number] {
  const strokes = range(0, height).map((y) =>
    sum(range(y * width + 2, (y + 1) * width).map((at) => Math.abs(pixels[at] - pixels[at - 2]))),
  );
  const usual = (Math.max(...strokes) + Math.min(...strokes)) / 2;
  let best: [number, number] = [0, height];
  let [most, start, surplus] = [0, 0, 0];
  for (let y = 0; y < height; y++) {
    surplus += strokes[y] - usual;
    if (surplus < 0) [start, surplus] = [y + 1, 0];
    if (surplus > most) [best, most] = [[start, y + 1], surplus];
  }
  return best;
}

function inkByColumn({ pixels, width }: Image, high: number, low: number): number[] {
  const sorted = pixels.slice(high * width, low * width).sort();
  const paper = (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  const rows = range(high, low);
  const ink = range(0, width).map((x) => sum(rows.map((y) => Math.abs(pixels[y * width + x] - paper))));
  const least = Math.min(...ink);
  return ink.map((value) => value - least);
}

/** The model marks a character anywhere within or just beside it, so the gaps say where it ends. */
function inkedSpans(ink: number[], marks: number[], reach: number): [number, number][] {
  const faint = 0.08 * Math.max(...ink);
  const bounds = [Math.max(marks[0] - reach, 0), ...marks, Math.min(marks.at(-1)! + reach, ink.length)];
  const cuts = range(0, marks.length + 1).map((at) => {
    const between = range(bounds[at], Math.max(bounds[at + 1], bounds[at] + 1));
    const least = Math.min(...between.map((x) => ink[x]));
    const clear = between.filter((x) => ink[x] <= least + faint);
    return clear[clear.length >> 1];
  });
  return marks.map((mark, at) => {
    const end = Math.min(Math.max(cuts[at + 1], cuts[at] + 1), mark + 2 * reach);
    const own = range(Math.max(cuts[at], mark - 2 * reach), end);
    const most = Math.max(...own.map((x) => ink[x]));
    const inked = own.filter((x) => ink[x] >= 0.3 * most);
    return [inked[0], inked.at(-1)! + 1];
  });
}
