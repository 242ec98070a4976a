// node main.mjs EXPORT_FOLDER FRAME WIDTH HEIGHT, where FRAME holds a camera's raw Mono8 bytes.
import { readFileSync } from "node:fs";
import { Predictor, Reader } from "slimheads";

const [folder, file, width, height] = process.argv.slice(2);
const predictor = await Predictor.open(folder);
const reader = await Reader.open(null, { pattern: String.raw`LOT[A-Z]\d{2}` });
const frame = { data: readFileSync(file), width: Number(width), height: Number(height), format: "mono8" };
const reading = await reader.read(frame);
console.log((await predictor.predict(frame)).verdict, reading.text, reading.status);
