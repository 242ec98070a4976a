import { SlimheadsError } from "./error.js";
import { Image } from "./image.js";

/** mono16 is little-endian, with its values in the low bits. A fourth byte is ignored. */
export type PixelFormat = "mono8" | "mono16" | "rgb" | "bgr" | "bgra" | "rgba";

/** A camera's buffer, or a canvas's ImageData. It is copied before the call returns its promise. */
export interface Frame {
  data: Uint8Array | Uint8ClampedArray | Uint16Array;
  width: number;
  height: number;
  /** Only ImageData needs none. */
  format?: PixelFormat;
  /** Bytes from one row to the next, if the rows have padding. */
  stride?: number;
}

export type Box = [left: number, top: number, width: number, height: number];

const MOST_PIXELS = 80_000_000;
const SIZES: Record<PixelFormat, number> = { mono8: 1, mono16: 2, rgb: 3, bgr: 3, bgra: 4, rgba: 4 };

/** The region that a model sees, with 8 bits a channel. */
export function shown(frame: Frame, roi: Box | undefined, bitDepth: number | null | undefined): Image {
  const format = frame.format ?? (frame.data instanceof Uint8ClampedArray ? "rgba" : undefined);
  if (!format || !Object.hasOwn(SIZES, format)) {
    throw new SlimheadsError(`A frame's format must be one of ${Object.keys(SIZES).join(", ")}.`);
  }
  const rows = rowsOf(frame, SIZES[format], roi ?? [0, 0, frame.width, frame.height]);
  if (format === "mono16") return narrowed(rows, bitDepth ?? onlyPossibleDepth(rows));
  const size = SIZES[format];
  const image = new Image(rows[0].length / size, rows.length, size === 1 ? 1 : 3);
  const red = format.startsWith("bgr") ? 2 : 0;
  rows.forEach((row, y) => {
    let written = y * image.width * image.channels;
    if (size === image.channels && red === 0) return image.pixels.set(row, written);
    for (let at = 0; at < row.length; at += size) {
      image.pixels[written++] = row[at + red];
      image.pixels[written++] = row[at + 1];
      image.pixels[written++] = row[at + 2 - red];
    }
  });
  return image;
}

function rowsOf(frame: Frame, size: number, roi: Box): Uint8Array[] {
  const stride = checkedStride(frame, size);
  const [left, top, width, height] = roi;
  const fits = left >= 0 && top >= 0 && left + width <= frame.width && top + height <= frame.height;
  if (!(fits && width > 0 && height > 0 && roi.every(Number.isInteger))) {
    throw new SlimheadsError(`The region ${roi} does not fit in a frame of ${frame.width}x${frame.height}.`);
  }
  const start = frame.data.byteOffset + top * stride + left * size;
  return Array.from({ length: height }, (_, y) => new Uint8Array(frame.data.buffer, start + y * stride, width * size));
}

function checkedStride({ data, width, height, stride }: Frame, size: number): number {
  if (!([width, height].every((side) => Number.isInteger(side) && side > 0) && width * height <= MOST_PIXELS)) {
    throw new SlimheadsError(`A frame has 1 to ${MOST_PIXELS} pixels, not ${width}x${height}.`);
  }
  stride ||= width * size;
  if (!Number.isInteger(stride) || stride < width * size) {
    throw new SlimheadsError(`The stride ${stride} does not suit rows of ${width * size} bytes.`);
  }
  if (!ArrayBuffer.isView(data) || data.BYTES_PER_ELEMENT > (size === 2 ? 2 : 1)) {
    throw new SlimheadsError("A frame's data must be a Uint8Array, or for mono16 a Uint16Array.");
  }
  const needed = stride * (height - 1) + width * size;
  if (data.byteLength < needed) {
    throw new SlimheadsError(`The buffer has ${data.byteLength} bytes, but ${width}x${height} needs ${needed}.`);
  }
  return stride;
}

function narrowed(rows: Uint8Array[], bits: number): Image {
  const image = new Image(rows[0].length / 2, rows.length);
  const most = 2 ** bits - 1;
  const scale = Math.fround(255 / most);
  let written = 0;
  for (const row of rows) {
    for (let at = 0; at < row.length; at += 2) {
      const value = row[at] + 256 * row[at + 1];
      if (value > most) throw new SlimheadsError(`The frame's values need more than ${bits} bits. Set bitDepth.`);
      image.pixels[written++] = Math.fround(value * scale);
    }
  }
  return image;
}

/** Values that fill 16 bits, or were widened from 8, leave no doubt. */
function onlyPossibleDepth(rows: Uint8Array[]): number {
  let [isRepeated, isShifted] = [true, true];
  for (const row of rows) {
    for (let at = 0; at < row.length; at += 2) {
      if (row[at + 1] >= 64) return 16;
      isRepeated &&= row[at] === row[at + 1];
      isShifted &&= row[at] === 0;
    }
  }
  if (isRepeated || isShifted) return 16;
  throw new SlimheadsError("The frame is a dark 16-bit one, or has fewer bits. Say which with bitDepth.");
}
