// The token rule: NFKC, lower case, then every match of the model's regular expression.

import type { InputSpec } from "./model.js";

const [PAD, UNKNOWN, NO_PIECE] = [0, 1, -1];

/** A function from a text to the row of ids that the model takes. */
export async function tokeniser(spec: InputSpec): Promise<(text: string) => number[]> {
  const ids = new Map(spec.vocabulary.map((token, id) => [token, id]));
  const pattern = new RegExp(spec.token_pattern, "gu");
  const pieces = spec.encoder ? await piecesOf(spec.encoder) : () => [];
  return (text) => {
    const tokens = text.normalize("NFKC").toLowerCase().match(pattern) ?? [];
    const own = tokens.slice(0, spec.length).map((token) => ids.get(token) ?? UNKNOWN);
    return [...padded(own, spec.length, PAD), ...pieces(text)];
  };
}

/** A sentence encoder's own ids. A text that is cut keeps its last one, the mark of its end. */
async function piecesOf({ length, tokenizer }: NonNullable<InputSpec["encoder"]>) {
  const { Tokenizer } = await import("@huggingface/tokenizers");
  const opened = new Tokenizer(JSON.parse(tokenizer), {});
  return (text: string) => {
    const ids: number[] = opened.encode(text).ids;
    return padded([...ids.slice(0, -1).slice(0, length - 1), ...ids.slice(-1)], length, NO_PIECE);
  };
}

function padded(ids: number[], length: number, filler: number): number[] {
  return [...ids, ...Array(length - ids.length).fill(filler)];
}
