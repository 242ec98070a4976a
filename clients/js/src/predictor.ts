import { Tensor, type InferenceSession } from "onnxruntime-web";
import { SlimheadsError } from "./error.js";
import { shown, type Frame } from "./frame.js";
import { describe, locate, Network, type Description, type Head } from "./model.js";
import { sum } from "./numbers.js";
import { tokeniser } from "./tokens.js";

export interface PredictorOptions {
  /** How many classes each answer lists. */
  topK?: number;
  /** Below this, an answer's label is null. It has no effect on a verdict. */
  minConfidence?: number;
  heatMaps?: boolean;
  /** The bits in use in mono16 frames, if not those of the training set. */
  bitDepth?: number;
}

export interface Answer {
  /** Null where the model declines. */
  label: string | null;
  confidence: number;
  /** The likeliest classes, best first. */
  top: { label: string; confidence: number }[];
}

/** Row by row. Stretch it over the picture, or over its region. */
export interface HeatMap {
  rows: number;
  columns: number;
  values: Float32Array;
}

/** With independent heads, `label`, `confidence` and `top` are only in `answers`. */
export interface Prediction extends Partial<Answer> {
  answers: Record<string, Answer>;
  /** Those that apply, for a model that was trained on tags. */
  tags: string[] | null;
  /** For a model with a good class. */
  verdict: "pass" | "reject" | null;
  rejectScore: number | null;
  reason: "defect" | "unfamiliar" | null;
  /** The likeliest class but the good one, where the reason is "defect". */
  defect: string | null;
  heatMap: HeatMap | null;
}

type Outputs = InferenceSession.ReturnType;

/** Classifies pictures or texts, and judges parts. Open it once; its calls may overlap. */
export class Predictor {
  /** What gets one answer: each independent head, or all exclusive ones as one. */
  readonly #questions: Head[];

  private constructor(
    private readonly network: Network,
    private readonly model: Description,
    private readonly options: PredictorOptions,
    private readonly tokenIds?: (text: string) => number[],
  ) {
    const name = model.heads.length === 1 ? model.heads[0].name : "label";
    const classes = model.heads.flatMap((head) => head.classes);
    this.#questions = model.exclusive ? [{ name, tensor: "probabilities", classes }] : model.heads;
  }

  /** Takes an export folder, or an ONNX file in it: a path in Node, an address in a browser. */
  static async open(modelPath: string | URL, options: PredictorOptions = {}): Promise<Predictor> {
    if (!((options.topK ?? 1) >= 1)) throw new SlimheadsError(`topK must be at least 1, not ${options.topK}.`);
    const { file } = locate(modelPath);
    const [content, model] = await describe(file, options.bitDepth);
    if (model.input.kind === "line") throw new SlimheadsError(`${modelPath} reads print. Use Reader.`);
    if (options.heatMaps && !has(model, "heat_map")) throw new SlimheadsError(`${modelPath} has no heat map.`);
    const tokenIds = model.input.kind === "text" ? await tokeniser(model.input) : undefined;
    return new Predictor(await Network.open(file, content), model, { ...options }, tokenIds);
  }

  async predict(input: Frame | string): Promise<Prediction> {
    const { model, options } = this;
    const further = ["reject_score", "unfamiliar_score", ...(options.heatMaps ? ["heat_map"] : [])];
    const names = [...this.#questions.map((head) => head.tensor), ...further.filter((name) => has(model, name))];
    const outputs = await this.network.run(this.#tensor(input), names);
    const answers = this.#questions.map((head) => [head.name, this.#answer(head, outputs)] as const);
    const byName = Object.fromEntries(answers);
    return {
      ...(answers.length === 1 ? answers[0][1] : {}),
      answers: byName,
      tags: model.tags.length ? model.tags.filter((tag) => byName[tag].label === "yes") : null,
      ...this.#judged(outputs),
      heatMap: options.heatMaps ? heatMapOf(outputs.heat_map) : null,
    };
  }

  close(): Promise<void> {
    return this.network.close();
  }

  #tensor(input: Frame | string): Tensor {
    if (typeof input === "string") {
      if (!this.tokenIds) throw new SlimheadsError("The model classifies pictures. Give it a frame.");
      const ids = this.tokenIds(input);
      return new Tensor("int32", Int32Array.from(ids), [1, ids.length]);
    }
    if (this.tokenIds) throw new SlimheadsError("The model classifies texts, not pictures.");
    const { width, height, channels, roi, bit_depth } = this.model.input;
    const image = shown(input, roi, bit_depth);
    const resized = (channels === 1 ? image.grey() : image).resized(width, height);
    return new Tensor("float32", resized.planes(channels), [1, channels, height, width]);
  }

  #ranked(head: Head, outputs: Outputs): Answer["top"] {
    const values = Array.from(outputs[head.tensor].data as Float32Array);
    const probabilities = this.model.exclusive ? values : softmax(values);
    const candidates = head.classes.map((label, at) => ({ label, confidence: probabilities[at] }));
    return candidates.sort((one, other) => other.confidence - one.confidence);
  }

  #answer(head: Head, outputs: Outputs): Answer {
    const top = this.#ranked(head, outputs).slice(0, this.options.topK ?? 1);
    const { label, confidence } = top[0];
    return { label: confidence >= (this.options.minConfidence ?? 0) ? label : null, confidence, top };
  }

  /** Where a part is both a known defect and unfamiliar, the reason is the defect, which says more. */
  #judged(outputs: Outputs): Pick<Prediction, "verdict" | "rejectScore" | "reason" | "defect"> {
    const { model } = this;
    if (!model.inspection) return { verdict: null, rejectScore: null, reason: null, defect: null };
    const { threshold } = model.inspection;
    const head = this.#questions.find((one) => one.classes.includes(model.good_class!))!;
    const ranked = this.#ranked(head, outputs);
    const notGood = 1 - ranked.find(({ label }) => label === model.good_class)!.confidence;
    const rejectScore = has(model, "reject_score") ? Number(outputs.reject_score.data[0]) : notGood;
    if (rejectScore < threshold) return { verdict: "pass", rejectScore, reason: null, defect: null };

    const defects = ranked.filter(({ label }) => label !== model.good_class);
    const isFamiliar = !has(model, "unfamiliar_score") || Number(outputs.unfamiliar_score.data[0]) < threshold;
    const isKnown = sum(defects.map((one) => one.confidence)) >= notGood / 2 && (notGood >= threshold || isFamiliar);
    const defect = isKnown ? (defects[0]?.label ?? null) : null;
    return { verdict: "reject", rejectScore, reason: isKnown ? "defect" : "unfamiliar", defect };
  }
}

/** Whether the model has this tensor, and not just a head of that name. */
function has(model: Description, output: string): boolean {
  return model.outputs.includes(output) && model.heads.every((head) => head.tensor !== output);
}

function softmax(logits: number[]): number[] {
  const highest = Math.max(...logits);
  const odds = logits.map((logit) => Math.exp(logit - highest));
  const total = sum(odds);
  return odds.map((value) => value / total);
}

function heatMapOf({ dims, data }: Tensor): HeatMap {
  return { rows: dims[1], columns: dims[2], values: data as Float32Array };
}
