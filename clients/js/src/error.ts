/** A mistake in a model, a frame or an option. The message names the cause and the remedy. */
export class SlimheadsError extends Error {
  name = "SlimheadsError";
}
