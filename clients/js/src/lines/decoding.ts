import { range, sum } from "../numbers.js";
import { START, type Pattern } from "./pattern.js";

const NEGLIGIBLE = 1e-4;
const PLAUSIBLE = 0.02; // What is less likely than this fraction of its rival is not there.
const LOOK_ALIKES = ["0Oo", "1Il"];

export interface Decoded {
  characters: string[];
  text: string;
  /** The probability of the whole text. */
  confidence: number;
  confidences: number[];
  /** By character, in steps from the line's left end. */
  middles: number[];
  /** Decides between readings of the same print. */
  score: number;
}

/** A position in the pattern, and the column of the latest step. */
type State = { position: number; column: number };
type Path = State & { chance: number; before?: Path };

/** Clearly, so that a line is not turned upside down for a slight gain. */
export const beats = (one: Decoded, other: Decoded) => one.score > other.score + 1;

/** A line model's output: for each step, the probabilities of the blank and of each character. */
export class Steps {
  readonly rows: Float32Array[];

  constructor(
    values: Float32Array,
    private readonly alphabet: string[],
  ) {
    const columns = alphabet.length + 1;
    this.rows = range(0, values.length / columns).map((step) => values.subarray(step * columns, (step + 1) * columns));
  }

  freely(): Decoded {
    const path = this.rows.map((row) => row.reduce((best, value, column) => (value > row[best] ? column : best), 0));
    return this.#spelled(path, (step, start) => this.rows[step][path[start]]);
  }

  /** The likeliest text that fits, unless that takes inventing a character or passing over a clear one. */
  under(pattern: Pattern): Decoded | undefined {
    const twins = LOOK_ALIKES.map((group) => [...group].map((name) => 1 + this.alphabet.indexOf(name)).filter(Boolean));
    // Only where the model itself wavers between O and 0 does the allowed one get its twin's probability too.
    const probability = (step: number, { position, column }: State) => {
      const row = this.rows[step];
      const group = twins.find((one) => one.includes(column)) ?? [];
      const ruledOut = sum(group.filter((twin) => !pattern.allowed[position][twin]).map((twin) => row[twin]));
      return row[column] > PLAUSIBLE * ruledOut ? row[column] + ruledOut : row[column];
    };
    const states = this.#bestPath(pattern, probability);
    const path = states.map((state) => state.column);
    const decoded = this.#spelled(path, (step, start) => probability(step, states[start]));
    return decoded.text && decoded.confidence >= PLAUSIBLE * this.freely().confidence ? decoded : undefined;
  }

  /** Viterbi's search: for each state, the likeliest path that reaches it. Empty if none fits. */
  #bestPath(pattern: Pattern, probability: (step: number, state: State) => number): State[] {
    let paths: Path[] = [{ position: START, column: 0, chance: 1 }];
    this.rows.forEach((row, step) => {
      const likely = [...row.keys()].filter((column) => row[column] > NEGLIGIBLE);
      const reached = new Map<number, Path>();
      for (const before of paths) {
        for (const state of moves(pattern, before, likely)) {
          const chance = before.chance * probability(step, state);
          reached.set(state.position * row.length + state.column, { ...state, chance, before });
        }
      }
      // Likelier paths come later, and win.
      paths = [...reached.values()].sort((one, other) => one.chance - other.chance);
    });
    const states: State[] = [];
    for (let path = paths.findLast((one) => pattern.ends.has(one.position)); path?.before; path = path.before) {
      states.push(path);
    }
    return states.reverse();
  }

  /** `own` gives, at a step, the probability of the character that starts at another. */
  #spelled(path: number[], own: (step: number, start: number) => number): Decoded {
    const starts = [...path.keys()].filter((step) => path[step] !== 0 && path[step] !== path[step - 1]);
    const runs = starts.map((start) => {
      let end = start;
      while (path[end] === path[start]) end++;
      return range(start, end);
    });
    const characters = starts.map((start) => this.alphabet[path[start] - 1]);
    const confidences = runs.map((run) => Math.min(1, Math.max(...run.map((step) => own(step, run[0])))));
    const middles = runs.map((run) => run[0] + run.length / 2);
    const confidence = this.#textProbability(characters, (step, number) => own(step, starts[number]));
    const score = sum(confidences) + confidence;
    return { characters, text: characters.join(""), confidence, confidences, middles, score };
  }

  /** The sum over all the ways in which the characters can be spread over the steps. */
  #textProbability(characters: string[], own: (step: number, number: number) => number): number {
    const count = characters.length;
    if (!count) return 0;
    // After each step: the probability that so many characters are spelled, ending on the last or on a blank.
    const [ends, rests] = [new Float64Array(count + 1), new Float64Array(count + 1)];
    rests[0] = 1;
    this.rows.forEach(([blank], step) => {
      for (let done = count; done > 0; done--) {
        const repeats = characters[done - 1] === characters[done - 2]; // Then a blank must part them.
        const entering = rests[done - 1] + (repeats ? 0 : ends[done - 1]);
        rests[done] = (rests[done] + ends[done]) * blank;
        ends[done] = (ends[done] + entering) * own(step, done - 1);
      }
      rests[0] *= blank;
    });
    return Math.min(1, ends[count] + rests[count]);
  }
}

function moves(pattern: Pattern, from: State, likely: number[]): State[] {
  return likely.flatMap((column) => {
    if (column === 0 || column === from.column) return [{ position: from.position, column }];
    const positions = [...pattern.follows[from.position]].filter((position) => pattern.allowed[position][column]);
    return positions.map((position) => ({ position, column }));
  });
}
