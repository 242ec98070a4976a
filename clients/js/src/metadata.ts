// onnxruntime-web does not give a model's metadata, so it is taken from the file, which is a Protocol Buffers message.

const METADATA_FIELD = 14;

export function metadata(model: Uint8Array): Map<string, string> {
  const entries = [...fields(model)].filter(([number]) => number === METADATA_FIELD);
  const texts = entries.map(([, entry]) => [...fields(entry)].map(([, text]) => new TextDecoder().decode(text)));
  return new Map(texts.map(([key, value]) => [key, value]));
}

/** The number and the content of each field that has a length. An ONNX model's others are whole numbers. */
function* fields(message: Uint8Array): Generator<[number, Uint8Array]> {
  let at = 0;
  const varint = (): number => {
    const byte = message[at++];
    return byte >= 128 ? byte - 128 + 128 * varint() : byte;
  };
  while (at < message.length) {
    const [tag, value] = [varint(), varint()];
    if (tag % 8 !== 2) continue;
    yield [tag >> 3, message.subarray(at, at + value)];
    at += value;
  }
}
