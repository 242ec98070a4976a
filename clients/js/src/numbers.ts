export const sum = (values: readonly number[]) => values.reduce((total, value) => total + value, 0);

export const clamp = (value: number, least: number, most: number) => Math.min(Math.max(value, least), most);

export const range = (start: number, end: number) => Array.from({ length: end - start }, (_, at) => start + at);

/** Halves go to the even neighbour, as in Python and OpenCV. */
export function round(value: number): number {
  const nearest = Math.round(value);
  return nearest - value === 0.5 && nearest % 2 !== 0 ? nearest - 1 : nearest;
}
