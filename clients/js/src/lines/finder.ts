// From a frame to the lines that may be print, by the finder's map of cores.

import { Tensor } from "onnxruntime-web";
import type { Image } from "../image.js";
import type { Network } from "../model.js";
import { sum } from "../numbers.js";
import { Line } from "./line.js";

const [LEAST_SIDE, MOST_PIXELS, SIDE_STEP, MOST_LINES] = [16, 8_000_000, 8, 16];
const [LEAST_HEIGHT, FIRM_HEIGHT] = [8, 16]; // From the second up, a larger copy gives no better box.
const [CORE, CELL] = [0.5, 2];

type Cell = { x: number; y: number };

/** The frame and its halvings. */
export function pyramid(grey: Image): Image[] {
  return Math.min(grey.width, grey.height) >= 2 * LEAST_SIDE ? [grey, ...pyramid(grey.halved())] : [grey];
}

/** From the smallest copy up: its lines, and the height under which the next will see better. */
export async function* findLines(finder: Network, levels: Image[]) {
  const first = levels.findIndex((level) => level.pixels.length <= MOST_PIXELS);
  for (let number = levels.length - 1; number >= first; number--) {
    const { cores } = await finder.run(padded(levels[number]), ["cores"]);
    const lines = linesIn(cores).map((line) => line.scaled(2 ** number));
    yield { leastHeight: number > first ? FIRM_HEIGHT * 2 ** number : 0, lines };
  }
}

function padded(grey: Image): Tensor {
  const [width, height] = [grey.width, grey.height].map((side) => Math.ceil(side / SIDE_STEP) * SIDE_STEP);
  const values = new Float32Array(width * height);
  for (let y = 0; y < height; y++) {
    const start = Math.min(y, grey.height - 1) * grey.width;
    values.set(grey.pixels.subarray(start, start + grey.width), y * width);
    values.fill(grey.pixels[start + grey.width - 1], y * width + grey.width, (y + 1) * width);
  }
  return new Tensor("float32", values, [1, 1, height, width]);
}

/** The most prominent first: tall ones, unless they are very short. */
function linesIn(cores: Tensor): Line[] {
  const lines: Line[] = [];
  const largest = components(cores).sort((one, other) => other.length - one.length);
  for (const piece of largest.slice(0, 3 * MOST_LINES).map(fitted)) {
    if (piece.height < LEAST_HEIGHT) continue;
    const index = lines.findIndex((line) => continues(line, piece));
    if (index < 0) lines.push(piece);
    else lines[index] = joined(lines[index], piece);
  }
  const prominence = (line: Line) => line.height * Math.min(line.length, 4 * line.height);
  return lines.sort((one, other) => prominence(other) - prominence(one)).slice(0, MOST_LINES);
}

/** The groups of cells over one half that touch each other. It clears them in the map. */
function components(cores: Tensor): Cell[][] {
  const [height, width] = cores.dims;
  const map = cores.data as Float32Array;
  const groups: Cell[][] = [];
  for (let start = 0; start < map.length; start++) {
    if (!(map[start] > 0.5)) continue;
    const cells = [{ x: start % width, y: Math.floor(start / width) }];
    map[start] = 0;
    // The loop also visits the cells that it adds.
    for (const cell of cells) {
      for (let y = Math.max(cell.y - 1, 0); y <= Math.min(cell.y + 1, height - 1); y++) {
        for (let x = Math.max(cell.x - 1, 0); x <= Math.min(cell.x + 1, width - 1); x++) {
          if (map[y * width + x] > 0.5) cells.push({ x, y });
          map[y * width + x] = 0;
        }
      }
    }
    groups.push(cells);
  }
  return groups;
}

/** The bar with the same area and moments. */
function fitted(cells: Cell[]): Line {
  const mean = (of: (cell: Cell) => number) => sum(cells.map(of)) / cells.length;
  const [x, y] = [mean((cell) => cell.x), mean((cell) => cell.y)];
  const across = mean((cell) => (cell.x - x) ** 2);
  const down = mean((cell) => (cell.y - y) ** 2);
  const both = mean((cell) => (cell.x - x) * (cell.y - y));
  const length = Math.sqrt(6 * (across + down + Math.hypot(across - down, 2 * both)) + 1);
  const angle = Math.atan2(2 * both, across - down) / 2;
  return new Line(x + 0.5, y + 0.5, length, cells.length / length / CORE, angle).scaled(CELL);
}

/** Print of one size in one row is one line, however wide its gaps are. */
function continues(line: Line, piece: Line): boolean {
  const ratio = piece.height / line.height;
  const isInRow = Math.abs(line.offsetOf(piece).below) < 0.4 * line.height;
  return ratio > 0.6 && ratio < 1 / 0.6 && isInRow && piece.alignedWith(line) !== undefined;
}

function joined(line: Line, piece: Line): Line {
  const { along, below } = line.offsetOf(piece);
  const fraction = piece.length / (line.length + piece.length);
  const start = Math.min(-line.length / 2, along - piece.length / 2);
  const end = Math.max(line.length / 2, along + piece.length / 2);
  const height = line.height + fraction * (piece.height - line.height);
  return line.moved((start + end) / 2, fraction * below).sized(end - start, height);
}
