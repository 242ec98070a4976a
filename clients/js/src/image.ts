// 8-bit pixels without padding. These operations give the values that OpenCV's do.

import { clamp, range, round } from "./numbers.js";

export class Image {
  /** Grey, or RGB. The array rounds halves to even. */
  readonly pixels: Uint8ClampedArray;

  constructor(
    readonly width: number,
    readonly height: number,
    readonly channels = 1,
  ) {
    this.pixels = new Uint8ClampedArray(width * height * channels);
  }

  grey(): Image {
    if (this.channels === 1) return this;
    const grey = new Image(this.width, this.height);
    const [rgb, target] = [this.pixels, grey.pixels];
    for (let at = 0; at < target.length; at++) {
      target[at] = (9798 * rgb[3 * at] + 19235 * rgb[3 * at + 1] + 3735 * rgb[3 * at + 2] + 16384) >> 15;
    }
    return grey;
  }

  channel(number: number): Image {
    const image = new Image(this.width, this.height);
    for (let at = 0; at < image.pixels.length; at++) image.pixels[at] = this.pixels[this.channels * at + number];
    return image;
  }

  /** Each pixel is the mean of four. For a grey image. */
  halved(): Image {
    const { pixels, width } = this;
    const half = new Image(width >> 1, this.height >> 1);
    for (let y = 0; y < half.height; y++) {
      for (let x = 0, at = 2 * y * width; x < half.width; x++, at += 2) {
        const sum = pixels[at] + pixels[at + 1] + pixels[at + width] + pixels[at + width + 1];
        half.pixels[y * half.width + x] = (sum + 2) >> 2;
      }
    }
    return half;
  }

  /** The value between the pixels' middles of a grey image. Its edges go on for ever. */
  sample(x: number, y: number): number {
    const { pixels, width, height } = this;
    x = clamp(x, 0, width - 1);
    y = clamp(y, 0, height - 1);
    const left = Math.floor(x);
    const top = Math.floor(y);
    const at = top * width + left;
    const right = left + 1 < width ? 1 : 0;
    const below = top + 1 < height ? width : 0;
    const upper = pixels[at] + (pixels[at + right] - pixels[at]) * (x - left);
    const lower = pixels[at + below] + (pixels[at + below + right] - pixels[at + below]) * (x - left);
    return upper + (lower - upper) * (y - top);
  }

  /** As a network takes it: grey, or the planes of red, green and blue. */
  planes(count: number): Float32Array {
    const area = this.width * this.height;
    const planes = new Float32Array(count * area);
    for (let plane = 0; plane < count; plane++) {
      planes.set(this.channels === 1 ? this.pixels : this.channel(plane).pixels, plane * area);
    }
    return planes;
  }

  /** By INTER_AREA, as the models' training pictures were. */
  resized(width: number, height: number): Image {
    const image = new Image(width, height, this.channels);
    if (this.width >= width && this.height >= height) average(this, image);
    else blend(this, image);
    return image;
  }
}

/** Where both sides shrink: the mean of the pixels that a new pixel covers. */
function average(source: Image, target: Image): void {
  const { channels, pixels } = source;
  const [across, down] = [source.width / target.width, source.height / target.height];
  const columns = range(0, target.width).map((x) => covered(x, across));
  const sums = new Float64Array(source.width * channels);
  const nudge = across === 2 && down === 2 ? 0.125 : 0; // Only at this scale does OpenCV round halves up.
  let written = 0;
  for (let y = 0; y < target.height; y++) {
    sums.fill(0);
    for (const { index, weight } of covered(y, down)) {
      for (let at = 0; at < sums.length; at++) sums[at] += weight * pixels[index * sums.length + at];
    }
    for (const parts of columns) {
      for (let channel = 0; channel < channels; channel++) {
        let sum = 0;
        for (const { index, weight } of parts) sum += weight * sums[index * channels + channel];
        target.pixels[written++] = sum / (across * down) + nudge;
      }
    }
  }
}

/** The old pixels under a new one, and how much of each lies there. */
function covered(position: number, scale: number): { index: number; weight: number }[] {
  const [start, end] = [position * scale, (position + 1) * scale];
  return range(Math.floor(start), Math.ceil(end - 1e-6)).map((index) => ({
    index,
    weight: Math.min(index + 1, end) - Math.max(index, start),
  }));
}

/** Where a side grows: a blend of two neighbours each way, in 11-bit fixed point. */
function blend(source: Image, target: Image): void {
  const { channels, pixels, width } = source;
  const columns = range(0, target.width).map((x) => neighbours(x, width, target.width));
  let written = 0;
  for (let y = 0; y < target.height; y++) {
    const rows = neighbours(y, source.height, target.height);
    for (const { first, second, weight } of columns) {
      for (let channel = 0; channel < channels; channel++) {
        const along = (row: number) => {
          const left = pixels[(row * width + first) * channels + channel];
          const right = pixels[(row * width + second) * channels + channel];
          return (left * (2048 - weight) + right * weight) >> 4;
        };
        const sum = ((along(rows.first) * (2048 - rows.weight)) >> 16) + ((along(rows.second) * rows.weight) >> 16);
        target.pixels[written++] = (sum + 2) >> 2;
      }
    }
  }
}

function neighbours(position: number, oldSide: number, newSide: number) {
  const zoom = newSide / oldSide;
  const first = Math.floor(position * (1 / zoom));
  const fraction = Math.max(0, Math.fround(position + 1 - (first + 1) * zoom)) % 1;
  return { first, second: Math.min(first + 1, oldSide - 1), weight: round(fraction * 2048) };
}
