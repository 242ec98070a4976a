// Runs model.onnx with onnxruntime-web.
//
//   npm install
//   node classify.js inference_graph_pb picture.png
//   node classify.js inference_graph_pb "a text to classify"

import { readFileSync } from "node:fs";
import * as ort from "onnxruntime-web";
import { PNG } from "pngjs";
import { lineWidth, pieceIds, planes, tokenIds } from "./inputs.js";

const [folder, source] = process.argv.slice(2);
const model = JSON.parse(readFileSync(`${folder}/model.json`, "utf8"));
const spec = model.input;
let input;
if (spec.kind === "text") {
  const ids = [...tokenIds(source, spec)];
  if (spec.encoder) {
    const { Tokenizer } = await import("@huggingface/tokenizers");
    const tokenizer = new Tokenizer(JSON.parse(readFileSync(`${folder}/tokenizer.json`, "utf8")), {});
    ids.push(...pieceIds(tokenizer.encode(source).ids, spec.encoder.length));
  }
  input = new ort.Tensor(Int32Array.from(ids), [1, ids.length]);
} else {
  const picture = PNG.sync.read(readFileSync(source));
  if (spec.kind === "line") spec.width = lineWidth(picture, spec);
  input = new ort.Tensor(planes(picture, spec), [1, spec.channels, spec.height, spec.width]);
}

ort.env.wasm.numThreads = 1;
const session = await ort.InferenceSession.create(readFileSync(`${folder}/model.onnx`));
const outputs = await session.run({ [spec.tensor]: input });

for (const head of model.heads) console.log(head.tensor, outputs[head.tensor].data.join(" "));
if (model.alphabet) {
  // The likeliest column at each step, without repeats and then without blanks.
  const [, steps, columns] = outputs.probabilities.dims;
  const rows = Array.from({ length: steps }, (_, at) => outputs.probabilities.data.slice(at * columns, (at + 1) * columns));
  const path = rows.map((row) => row.indexOf(Math.max(...row)));
  const kept = path.filter((column, at) => column > 0 && column !== path[at - 1]);
  console.log(`answer: ${kept.map((column) => model.alphabet[column - 1]).join("")}`);
}
if (model.exclusive) {
  const best = outputs.classes.data[0];
  console.log(`answer: ${model.classes[best]} ${outputs.probabilities.data[best]}`);
}
if (model.inspection) {
  const score = outputs.reject_score.data[0];
  console.log(`verdict: ${score < model.inspection.threshold ? "pass" : "reject"} ${score}`);
}
