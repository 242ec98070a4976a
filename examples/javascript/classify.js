// Runs model.onnx with onnxruntime-web.
//
//   npm install
//   node classify.js inference_graph_pb picture.png
//   node classify.js inference_graph_pb "a text to classify"

import { readFileSync } from "node:fs";
import * as ort from "onnxruntime-web";
import { PNG } from "pngjs";
import { planes, tokenIds } from "./inputs.js";

const [folder, source] = process.argv.slice(2);
const model = JSON.parse(readFileSync(`${folder}/model.json`, "utf8"));
const spec = model.input;
const input =
  spec.kind === "image"
    ? new ort.Tensor(planes(PNG.sync.read(readFileSync(source)), spec), [1, spec.channels, spec.height, spec.width])
    : new ort.Tensor(tokenIds(source, spec), [1, spec.length]);

ort.env.wasm.numThreads = 1;
const session = await ort.InferenceSession.create(readFileSync(`${folder}/model.onnx`));
const outputs = await session.run({ [spec.tensor]: input });

for (const head of model.heads) console.log(head.tensor, outputs[head.tensor].data.join(" "));
if (model.exclusive) {
  const best = outputs.classes.data[0];
  console.log(`answer: ${model.classes[best]} ${outputs.probabilities.data[best]}`);
}
