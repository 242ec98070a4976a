import { readFile } from "node:fs/promises";

/** Undefined if there is no such file. */
export async function load(location: string): Promise<Uint8Array | undefined> {
  try {
    return await readFile(location.startsWith("file:") ? new URL(location) : location);
  } catch (error) {
    if (["ENOENT", "ENOTDIR"].includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}
