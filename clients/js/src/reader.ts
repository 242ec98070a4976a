import { load } from "#files";
import { SlimheadsError } from "./error.js";
import { shown, type Box, type Frame } from "./frame.js";
import type { Decoded } from "./lines/decoding.js";
import { Pattern } from "./lines/pattern.js";
import { Search, type Row } from "./lines/search.js";
import { describe, locate, Network, type InputSpec } from "./model.js";
import { round } from "./numbers.js";

export interface ReaderOptions {
  /** One regular expression for each line. */
  pattern?: string | string[];
  /** The text, or one for each line. It is compared with the reading, and never steers it. */
  expect?: string | string[];
  /** The part of the frame to read. */
  roi?: Box;
  /** Below this, a reading is not ok. By default 0.9. */
  minConfidence?: number;
  /** The print is never upside down, so 0699 is not 6690. */
  upright?: boolean;
  /** The bits in use in mono16 frames, if not those of the training set. */
  bitDepth?: number;
}

export interface Character {
  text: string;
  confidence: number;
  /** In the frame. */
  box: Box;
  line: number;
}

export interface Reading {
  /** No spaces; lines are joined by a newline. */
  text: string;
  status: "ok" | "uncertain" | "no_match" | "no_text";
  /** The probability that all of the text is right. */
  confidence: number;
  characters: Character[];
  /** Why it is not ok. */
  reason: string | null;
}

const shipped = () => locate(new URL("base_reader", import.meta.url));

/** Reads the print in a frame. Open it once; its calls may overlap. */
export class Reader {
  private constructor(
    private readonly search: Search,
    private readonly patterns: Pattern[],
    private readonly expected: string | undefined,
    private readonly options: ReaderOptions,
  ) {}

  /** Takes an export folder, or an ONNX file in it. Without one, it is the reader that ships in this package. */
  static async open(modelPath?: string | URL | null, options: ReaderOptions = {}): Promise<Reader> {
    const { file, folder } = modelPath == null ? shipped() : locate(modelPath);
    const [content, { input, heads }] = await describe(file, options.bitDepth);
    if (input.kind !== "line") throw new SlimheadsError(`${modelPath} is a classifier. Use Predictor.`);
    const alphabet = heads[0].classes;
    const patterns = linesOf(options.pattern ?? []).map((line) => new Pattern(line, alphabet));
    const expected = options.expect == null ? undefined : expectedText(options.expect, alphabet);
    const spec = { ...input, direction: input.direction ?? (options.upright ? 0 : null) };
    const finder = await openFinder(folder, spec);
    try {
      return new Reader(
        new Search(await Network.open(file, content), finder, spec, alphabet),
        patterns,
        expected,
        options,
      );
    } catch (error) {
      await finder.close();
      throw error;
    }
  }

  /** Takes a crop of one line, or a whole frame. */
  async read(frame: Frame): Promise<Reading> {
    const { search, patterns, expected, options } = this;
    const wanted = patterns.length || (expected ? expected.split("\n").length : search.spec.rows);
    const { rows, doubt } = await search.read(shown(frame, options.roi, search.spec.bit_depth), wanted);
    if (!rows.length) return { text: "", status: "no_text", confidence: 0, characters: [], reason: "no_print" };
    const fitted = this.#underPatterns(rows);
    const texts = fitted ?? rows.map((row) => row.decoded);
    const found = {
      text: texts.map((one) => one.text).join("\n"),
      confidence: texts.reduce((product, one) => product * one.confidence, doubt ? 0.5 : 1),
      characters: rows.flatMap((row, line) => this.#characters(row, texts[line], line)),
    };
    if (patterns.length && !fitted) return { ...found, status: "no_match", reason: "pattern" };
    if ((expected ?? found.text) !== found.text) return { ...found, status: "no_match", reason: "expected_text" };
    const reason = doubt ?? (found.confidence >= (options.minConfidence ?? 0.9) ? null : "low_confidence");
    return { ...found, status: reason ? "uncertain" : "ok", reason };
  }

  close(): Promise<void> {
    return this.search.close();
  }

  /** Undefined unless every line fits its own. */
  #underPatterns(rows: Row[]): Decoded[] | undefined {
    if (rows.length !== this.patterns.length) return undefined;
    const fitted = rows.flatMap((row, line) => row.steps.under(this.patterns[line]) ?? []);
    return fitted.length === rows.length ? fitted : undefined;
  }

  #characters(row: Row, decoded: Decoded, line: number): Character[] {
    const marks = decoded.middles.map((middle) => round(this.search.spec.step * middle));
    const [left, top] = this.options.roi ?? [0, 0];
    const boxes = row.strip.boxes(marks, left, top);
    return decoded.characters.map((text, at) => ({ text, confidence: decoded.confidences[at], box: boxes[at], line }));
  }
}

/** A model that was copied without a finder takes the shipped one, unless its own was tuned. */
async function openFinder(folder: string, spec: InputSpec): Promise<Network> {
  for (const file of [folder, ...(spec.needs_finder ? [] : [shipped().folder])].map((one) => `${one}finder.onnx`)) {
    const content = await load(file);
    if (content) return Network.open(file, content);
  }
  throw new SlimheadsError(`${folder}finder.onnx does not exist. Copy it from the model's export.`);
}

/** As readings spell it. */
function expectedText(given: string | string[], alphabet: string[]): string {
  const lines = linesOf(given).map((line) => line.normalize("NFC").replace(/\s/g, ""));
  const lacking = [...lines.join("")].filter((character) => !alphabet.includes(character)).join("");
  if (lacking) throw new SlimheadsError(`The model has no character for ${lacking} in the expected text.`);
  return lines.filter(Boolean).join("\n");
}

function linesOf(given: string | string[]): string[] {
  return [given].flat().flatMap((text) => text.replace(/^[\r\n]+|[\r\n]+$/g, "").split(/\r?\n|\\n/));
}
