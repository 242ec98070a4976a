// Reads frames with FrameReader, and prints a line of JSON for each.
//
//   npm install
//   node read.js inference_graph_pb frame.png [more.png ...] [--pattern 'LOT\d{4}' ...]

import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import * as ort from "onnxruntime-web";
import { PNG } from "pngjs";
import { FrameReader } from "./frame_reader.js";

const { values, positionals } = parseArgs({ options: { pattern: { type: "string", multiple: true } }, allowPositionals: true });
const [folder, ...frames] = positionals;
const file = (name) => readFileSync(`${folder}/${name}`);

ort.env.wasm.numThreads = 1;
const reader = await FrameReader.open(JSON.parse(file("model.json")), file("model.onnx"), file("finder.onnx"));
for (const frame of frames) console.log(JSON.stringify(await reader.read(PNG.sync.read(readFileSync(frame)), values.pattern)));
