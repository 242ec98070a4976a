"""The values that a new run starts from, where they are not random."""

from pathlib import Path

import numpy as np

from slimheads.errors import UserError
from slimheads.inputs.text_files import read_lines
from slimheads.inputs.tokens import PRESPLIT_PATTERN, RESERVED, tokenise
from slimheads.networks import network_named, resnet, textcnn
from slimheads.records import DataSet
from slimheads.runs import Run, find_checkpoint
from slimheads.task import TextSpec, tensor_names
from slimheads.training.plan import TrainOptions
from slimheads.watcher import Watcher

Values = dict[str, np.ndarray]


def starting_values(run: Run, data: DataSet, options: TrainOptions, fresh: Values, watcher: Watcher) -> Values:
    """`fresh` holds the model's random values; the result holds those to use instead."""
    network, values = network_named(run.architecture.network), {}
    if options.init_from:
        values = _from_earlier_run(run, options.init_from, fresh, watcher)
    elif network.weights:
        values = _pretrained(run.architecture.network, options.weights or network.weights, fresh)
    if options.embeddings and isinstance(run.task.input, TextSpec):
        start = values.get(textcnn.EMBEDDING, fresh[textcnn.EMBEDDING])
        values[textcnn.EMBEDDING] = _word_vectors(options.embeddings, run.task.input, start, watcher)
    if textcnn.IDF in fresh:
        values[textcnn.IDF] = _inverse_document_frequencies(run, data)
    return values


def vector_width(path: Path) -> int:
    with path.open("rb") as file:
        fields = file.readline(2**20).split()
    if len(fields) < 2:
        raise UserError(f"{path} is not in word2vec text format: a token and its numbers on each line.")
    return int(fields[1]) if len(fields) == 2 and fields[1].isdigit() else len(fields) - 1


def _pretrained(network: str, source: str | Path, fresh: Values) -> Values:
    loaded = {f"{network}/{name}": value for name, value in resnet.load_weights(source).items()}
    needed = [name for name in fresh if name.startswith(f"{network}/")]
    if unfit := [name for name in needed if name not in loaded or loaded[name].shape != fresh[name].shape]:
        raise UserError(f"{source} does not hold {network} in timm's layout: nothing fits {unfit[0]}.")
    return {name: loaded[name] for name in needed}


def _from_earlier_run(run: Run, path: Path, fresh: Values, watcher: Watcher) -> Values:
    earlier, step = find_checkpoint(path)
    network = earlier.architecture.network
    if network != run.architecture.network:
        raise UserError(f"{path} holds a {network} network. Add --network {network} to start from it.")
    old = earlier.values(step)
    if unfit := [
        name
        for name, value in fresh.items()
        if name.startswith(f"{network}/") and name != textcnn.EMBEDDING and np.shape(old.get(name, ())) != value.shape
    ]:
        raise UserError(f"{path} was built for another input size, channel count or layer width ({unfit[0]} differs).")
    values = {name: old[name] for name in fresh if name.startswith(f"{network}/")}

    def carry(name: str, old_name: str, axis: int, keys: tuple[str, ...], old_keys: tuple[str, ...]) -> None:
        """Copies the slices whose class, route or token both runs have, wherever they now lie."""
        places = {key: place for place, key in enumerate(old_keys)}
        shared = [place for place, key in enumerate(keys) if key in places]
        values[name] = fresh[name].copy()
        source = old[old_name].swapaxes(0, axis)[[places[keys[place]] for place in shared]]
        values[name].swapaxes(0, axis)[shared] = source

    scopes, old_scopes = tensor_names(run.task.sizes), tensor_names(earlier.task.sizes)
    old_classes = {head.name: head.classes for head in earlier.task.heads}
    for kind in ("weights", "biases"):
        for head in (head for head in run.task.heads if head.name in old_classes):
            names = f"heads/{scopes[head.name]}/{kind}", f"heads/{old_scopes[head.name]}/{kind}"
            carry(*names, -1, head.classes, old_classes[head.name])
        if (name := f"router/logits/{kind}") in fresh and name in old:
            values[f"router/hidden/{kind}"] = old[f"router/hidden/{kind}"]
            carry(name, name, -1, *((*one.task.sizes, *[""] * one.architecture.none) for one in (run, earlier)))
    if isinstance(run.task.input, TextSpec) and isinstance(earlier.task.input, TextSpec):
        carry(textcnn.EMBEDDING, textcnn.EMBEDDING, 0, run.task.input.vocabulary, earlier.task.input.vocabulary)
    added = sum(name not in old_classes.get(head.name, ()) for head in run.task.heads for name in head.classes)
    watcher.note(f"Starting from {earlier.prefix(step)}; {added} of {len(run.task.classes)} classes are new.")
    return values


def _word_vectors(path: Path, spec: TextSpec, start: np.ndarray, watcher: Watcher) -> np.ndarray:
    found: dict[int, np.ndarray] = {}
    width = start.shape[1]
    for number, line in enumerate(read_lines(path, "utf-8", "Save it in word2vec's text format, as UTF-8."), 1):
        token, *numbers = line.rstrip().rsplit(" ", width)
        if not numbers or (number == 1 and len(numbers) == 1 < width):  # A blank line, or the count and the width.
            continue
        # Normalised as the texts are. Of `The` and `the`, the first and so the commoner one counts.
        place = spec.ids.get(" ".join(tokenise(token, PRESPLIT_PATTERN)))
        try:
            if len(numbers) != width:
                raise ValueError
            if place is not None and place not in found:
                found[place] = np.array(numbers, np.float32)
        except ValueError:
            raise UserError(f"{path}, line {number}: expected a token and {width} numbers.") from None
    if not found:
        raise UserError(f"{path} has none of the training texts' tokens. Check its language, and --keep_words.")
    watcher.note(f"{path} has vectors for {len(found):,} of {len(start) - len(RESERVED):,} tokens.")
    table = start.copy()
    table[list(found)] = list(found.values())
    return table


def _inverse_document_frequencies(run: Run, data: DataSet) -> np.ndarray:
    settings = run.architecture.text
    texts = np.zeros(settings.vocabulary_size + settings.ngram_buckets, np.int64)
    for batch in data.batches("train", 2048):
        ids = np.sort(textcnn.ngram_ids(batch.inputs, settings), axis=1)
        texts += np.bincount(ids[np.diff(ids, axis=1, prepend=-1) > 0], minlength=len(texts))
    idf = np.where(texts > 0, np.log((1 + data.count("train")) / (1 + texts)) + 1, 0)
    idf[: len(RESERVED)] = idf[settings.vocabulary_size] = 0  # Padding and unknown tokens say nothing.
    return idf.astype(np.float32)
