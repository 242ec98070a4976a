/** Undefined if there is no such file. */
export async function load(location: string): Promise<Uint8Array | undefined> {
  const response = await fetch(location);
  if (response.status === 404) return undefined;
  if (!response.ok) throw new Error(`${location}: ${response.status} ${response.statusText}`);
  return new Uint8Array(await response.arrayBuffer());
}
