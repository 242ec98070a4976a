// Answers a file of requests with the JavaScript library. README.md, one folder up, has the format.

import { readFileSync } from "node:fs";
import { Predictor, Reader, SlimheadsError } from "slimheads";

for (const request of JSON.parse(readFileSync(process.argv[2], "utf8"))) {
  console.log(JSON.stringify(await orError(() => answersTo(request))));
}

async function answersTo({ model, reads, options, inputs, calls }) {
  const { top_k: topK, min_confidence: minConfidence, heat_maps: heatMaps, bit_depth: bitDepth, roi } = options;
  const renamed = { ...options, topK, minConfidence, heatMaps, bitDepth, roi: roi && Object.values(roi) };
  const opened = await (reads ? Reader : Predictor).open(model, renamed);
  const answer = async (input) => (reads ? boxed(await opened.read(input)) : flat(await opened.predict(input)));
  const loaded = inputs.map((input) => input.text ?? { ...input, data: readFileSync(input.file) });
  try {
    if (calls) return await measured(() => answer(loaded[0]), calls);
    return await Promise.all(loaded.map((input) => orError(() => answer(input))));
  } finally {
    await opened.close();
  }
}

function boxed(reading) {
  const named = ([left, top, width, height]) => ({ left, top, width, height });
  return { ...reading, characters: reading.characters.map((one) => ({ ...one, box: named(one.box) })) };
}

function flat({ answers, tags, verdict, rejectScore, reason, defect, heatMap }) {
  const values = heatMap && [...heatMap.values];
  return { answers, tags, verdict, reject_score: rejectScore, reason, defect, heat_map: values };
}

async function orError(call) {
  try {
    return await call();
  } catch (error) {
    if (error instanceof SlimheadsError) return { error: error.message };
    throw error;
  }
}

async function measured(call, count) {
  const [times, statuses] = [[], []];
  for (let number = 0; number < count; number++) {
    const start = performance.now();
    await call();
    times.push(performance.now() - start);
    if (number === count >> 2 || number === count - 1) statuses.push(readFileSync("/proc/self/status", "utf8"));
  }
  return { times, statuses };
}
