// The resize rule and the token rule. Nothing here is particular to Node, so a browser can import it.

// { width, height, data } with RGBA bytes, as a canvas gives them -> floats [channels, height, width].
export function planes(picture, spec) {
  const { data } = picture, [left, top, width, height] = spec.roi ?? [0, 0, picture.width, picture.height];
  if (left + width > picture.width || top + height > picture.height) throw new RangeError("The model's roi does not fit in the picture.");
  const result = [];
  for (let channel = 0; channel < spec.channels; channel++) {
    const pixel = (x, y) => {
      const at = 4 * ((top + y) * picture.width + left + x);
      if (spec.channels === 3) return data[at + channel];
      return (9798 * data[at] + 19235 * data[at + 1] + 3735 * data[at + 2] + 16384) >> 15;
    };
    const resize = width >= spec.width && height >= spec.height ? averaged : blended;
    for (let y = 0; y < spec.height; y++)
      for (let x = 0; x < spec.width; x++) result.push(resize(pixel, x, y, width, height, spec));
  }
  return Float32Array.from(result);
}

// A line keeps its proportions, but for the model's stretch.
export function lineWidth({ width, height }, spec) {
  const own = Math.round((width * spec.stretch * spec.height) / height / spec.step) * spec.step;
  return Math.min(Math.max(own, spec.min_width), spec.max_width);
}

// INTER_AREA when both sides shrink: the mean of the source pixels that a target pixel covers.
function averaged(pixel, x, y, width, height, spec) {
  const across = width / spec.width, down = height / spec.height;
  const overlap = (source, target, scale) => Math.min(source + 1, (target + 1) * scale) - Math.max(source, target * scale);
  let sum = 0;
  for (let row = Math.floor(y * down); row < Math.min((y + 1) * down, height); row++)
    for (let column = Math.floor(x * across); column < Math.min((x + 1) * across, width); column++)
      sum += pixel(column, row) * overlap(column, x, across) * overlap(row, y, down);
  return Math.round(sum / (across * down));
}

// INTER_AREA when a side grows: a blend of two neighbours each way, in 11-bit fixed point.
function blended(pixel, x, y, width, height, spec) {
  const taps = (target, from, to) => {
    const first = Math.floor(target * (1 / (to / from)));
    const share = Math.max(0, target + 1 - (first + 1) * (to / from)) % 1;
    return [first, Math.min(first + 1, from - 1), Math.round(share * 2048)];
  };
  const [left, right, across] = taps(x, width, spec.width), [top, bottom, down] = taps(y, height, spec.height);
  const row = (at) => (pixel(left, at) * (2048 - across) + pixel(right, at) * across) >> 4;
  return (((row(top) * (2048 - down)) >> 16) + ((row(bottom) * down) >> 16) + 2) >> 2;
}

export function tokenIds(text, spec) {
  const places = new Map(spec.vocabulary.map((token, place) => [token, place]));
  const tokens = text.normalize("NFKC").toLowerCase().match(new RegExp(spec.token_pattern, "gu")) ?? [];
  const ids = new Int32Array(spec.length);
  ids.set(tokens.slice(0, spec.length).map((token) => places.get(token) ?? 1));
  return ids;
}

// A sentence encoder's ids, which follow the tokens'. A text that is cut keeps its last one, the mark of its end.
export function pieceIds(ids, length) {
  const kept = [...ids.slice(0, -1).slice(0, length - 1), ids.at(-1)];
  return [...kept, ...Array(length - kept.length).fill(-1)];
}
