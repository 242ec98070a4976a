// Puts the reader that ships with slimheads into the package.

import { copyFileSync, mkdirSync } from "node:fs";

mkdirSync("dist/base_reader", { recursive: true });
for (const name of ["model.onnx", "finder.onnx", "NOTICE"]) {
  copyFileSync(`../../slimheads/inference/base_reader/${name}`, `dist/base_reader/${name}`);
}
