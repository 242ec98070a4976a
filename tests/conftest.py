import pytest
from hypothesis import settings

from slimheads.commands import process

process.prepare()  # Before TensorFlow is imported, as in a command.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

from helpers import (  # noqa: E402
    colour_folders,
    defect_picture,
    frame_table,
    line_table,
    made_up_texts,
    pack,
    run,
    save,
    text_table,
    weight_flags,
)


@pytest.fixture(scope="session")
def captchas(tmp_path_factory):
    """A folder with `images/` and `train.record`."""
    folder = tmp_path_factory.mktemp("captchas")
    run("generate_train_data", "--output_dir", folder / "images", "--num_images", 600)
    pack(folder / "train.record", "--images_path", folder / "images")
    return folder


@pytest.fixture(scope="session")
def captcha_export(captchas):
    run("train", "--record_path", captchas / "train.record", "--logdir", captchas / "run", "--num_steps", 40)
    run("export_inference_graph", "--trained_checkpoint_prefix", captchas / "run", "--quantize")
    return captchas / "run/inference_graph_pb"


@pytest.fixture(scope="session")
def colours(tmp_path_factory):
    """Records of colour pictures that are not square, under head names that no format could use as they are."""
    folder = tmp_path_factory.mktemp("colours")
    heads = "--heads", "warm / 暖色=red|=1\\+1", "classes=blue|绿"
    pack(folder / "train.record", "--images_path", colour_folders(folder / "images"), *heads)
    return folder / "train.record"


@pytest.fixture(scope="session")
def texts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts")
    pack(folder / "train.record", "--text_path", text_table(folder / "texts.csv"))
    return folder / "train.record"


@pytest.fixture(scope="session")
def lines(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lines")
    table = line_table(folder, made_up_texts(60, "0123456789AK-"))
    pack(folder / "train.record", "--images_path", folder / "crops", "--strings_path", table)
    return folder / "train.record"


@pytest.fixture(scope="session")
def exported(tmp_path_factory, colours, texts, lines):
    """Takes a network's name, and gives the folder of its export in every format."""
    folders = {}

    def export(network):
        if network not in folders:
            logdir = tmp_path_factory.mktemp(network)
            flags = [
                "--num_steps",
                {"compact": 120, "textcnn": 120, "ngrams": 60, "minilm": 60}.get(network, 3),
                "--evaluate_every",
                1000,
            ]
            flags += [
                *weight_flags(network, logdir),
                "--folds",
                0,
                "--pooling",
                "grid" if network == "compact" else "global",
            ]
            records = {"textcnn": texts, "ngrams": texts, "minilm": texts, "reader": lines, "ppocr": lines}.get(
                network, colours
            )
            run("train", "--record_path", records, "--logdir", logdir, "--network", network, *flags)
            run("export_inference_graph", "--trained_checkpoint_prefix", logdir)
            folders[network] = logdir / "inference_graph_pb"
        return folders[network]

    return export


@pytest.fixture(scope="session")
def frames_run(tmp_path_factory):
    """A pipeline's folder, from whole frames. Frame 0 is a test frame whose text is wrong."""
    folder = tmp_path_factory.mktemp("frames")
    rows = frame_table(folder, 24).read_text().splitlines()
    rows[1] = "0.png,5555555555"
    splits = ["split", *["test"] * 5, *["validation"] * 3, *["train"] * 16]
    (folder / "texts.csv").write_text("".join(f"{row},{split}\n" for row, split in zip(rows, splits, strict=True)))
    flags = "--strings_path", folder / "texts.csv", "--num_steps", 20, "--batch_size", 16, "--formats", "pb,onnx"
    run("run_pipeline", "--images_path", folder / "frames", *flags, "--work_dir", folder)
    return folder


def export_for_defects(folder, *flags):
    for number in range(160):
        name = f"{'test' if number >= 130 else 'train'}/{'good' if number % 3 else 'spot'}/{number}.png"
        save(folder / "images" / name, defect_picture(number, has_defect=number % 3 == 0)[0])
    flags = "--good_class", "good", "--nogroup_similar", "--formats", "pb,onnx", *flags
    run("run_pipeline", "--images_path", folder / "images", "--work_dir", folder, *flags)
    return folder / "training/inference_graph_pb"


@pytest.fixture(scope="session")
def inspection_export(tmp_path_factory):
    return export_for_defects(
        tmp_path_factory.mktemp("inspection"), "--network", "compact", "--folds", 2, "--num_steps", 80
    )


@pytest.fixture(scope="session")
def region_export(tmp_path_factory):
    """From good parts alone, and a region of each."""
    folder = tmp_path_factory.mktemp("region")
    for number in range(12):
        save(folder / f"images/good/{number}.png", defect_picture(number, has_defect=False)[0])
    flags = (
        "--good_class",
        "good",
        "--nogroup_similar",
        "--formats",
        "pb,onnx",
        "--roi",
        "7,3,85,71",
        "--image_size",
        64,
    )
    run("run_pipeline", "--images_path", folder / "images", "--work_dir", folder, *flags)
    return folder / "training/inference_graph_pb"


@pytest.fixture(scope="session")
def probe_export(tmp_path_factory):
    """With default flags, which download weights."""
    return export_for_defects(tmp_path_factory.mktemp("probe"))
