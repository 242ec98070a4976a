export { SlimheadsError } from "./error.js";
export type { Box, Frame, PixelFormat } from "./frame.js";
export { Predictor, type Answer, type HeatMap, type Prediction, type PredictorOptions } from "./predictor.js";
export { Reader, type Character, type ReaderOptions, type Reading } from "./reader.js";
