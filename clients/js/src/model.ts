// An ONNX file in ONNX Runtime, and what it says about itself.

import { load } from "#files";
import { InferenceSession, type Tensor } from "onnxruntime-web";
import { SlimheadsError } from "./error.js";
import type { Box } from "./frame.js";
import { metadata } from "./metadata.js";

const NEWEST_FORMAT = 1;
const ADVICE = "Give the folder that export_inference_graph wrote, or its model.onnx.";
// For keys that older models lack.
const DEFAULTS = { stretch: 1, print_height: 21, crop_height: 128, needs_finder: false, rows: 1, direction: null };

export interface Head {
  name: string;
  tensor: string;
  classes: string[];
}

export interface InputSpec {
  kind: "image" | "line" | "text";
  height: number;
  width: number;
  channels: number;
  bit_depth: number | null;
  roi?: Box;
  // For lines.
  step: number;
  min_width: number;
  max_width: number;
  stretch: number;
  print_height: number;
  crop_height: number;
  needs_finder: boolean;
  rows: number;
  direction: number | null;
  // For texts.
  length: number;
  token_pattern: string;
  vocabulary: string[];
  encoder?: { length: number; tokenizer: string } | null;
}

export interface Description {
  input: InputSpec;
  heads: Head[];
  exclusive: boolean;
  outputs: string[];
  tags: string[];
  good_class?: string | null;
  inspection?: { threshold: number } | null;
}

/** An export folder or an ONNX file in it -> that file, and the folder. */
export function locate(modelPath: string | URL): { file: string; folder: string } {
  const path = String(modelPath).replace(/[\\/]$/, "");
  if (!path.endsWith(".onnx")) return { file: `${path}/model.onnx`, folder: `${path}/` };
  return { file: path, folder: path.replace(/[^\\/]*$/, "") };
}

/** The file's content, for `Network.open`, and its description. */
export async function describe(file: string, bitDepth: number | undefined): Promise<[Uint8Array, Description]> {
  if (bitDepth !== undefined && ![8, 10, 12, 14, 16].includes(bitDepth)) {
    throw new SlimheadsError(`bitDepth must be 8, 10, 12, 14 or 16, not ${bitDepth}.`);
  }
  const content = await load(file);
  if (!content) throw new SlimheadsError(`${file} does not exist. ${ADVICE}`);
  const model = await orDamaged(file, () => JSON.parse(metadata(content).get("model_json") ?? ""));
  if (model.format_version > NEWEST_FORMAT) {
    const version = model.format_version;
    throw new SlimheadsError(`${file} comes from a newer slimheads (format ${version}). Upgrade this library.`);
  }
  const input = { ...DEFAULTS, ...model.input, bit_depth: bitDepth ?? model.input.bit_depth };
  return [content, { outputs: [], tags: [], ...model, input }];
}

export class Network {
  #latest: Promise<unknown> = Promise.resolve();
  #isClosed = false;

  private constructor(private readonly session: InferenceSession) {}

  static async open(file: string, content: Uint8Array): Promise<Network> {
    return new Network(await orDamaged(file, () => InferenceSession.create(content, { logSeverityLevel: 4 })));
  }

  /** Calls may overlap. The runtime takes one at a time. */
  run(input: Tensor, outputs: string[]): Promise<InferenceSession.ReturnType> {
    if (this.#isClosed) throw new SlimheadsError("The model was closed.");
    const result = this.#latest.then(() => this.session.run({ [this.session.inputNames[0]]: input }, outputs));
    this.#latest = result.then(
      () => {},
      () => {},
    );
    return result;
  }

  async close(): Promise<void> {
    if (this.#isClosed) return;
    this.#isClosed = true;
    await this.#latest;
    await this.session.release();
  }
}

async function orDamaged<T>(file: string, parse: () => T): Promise<Awaited<T>> {
  try {
    return await parse();
  } catch (cause) {
    throw new SlimheadsError(`${file} is cut off, damaged, or not a slimheads model. ${ADVICE}`, { cause });
  }
}
