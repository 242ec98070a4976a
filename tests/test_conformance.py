"""What the libraries are held to: Python's stored answers, and the schema of model.json."""

import json

import harness
import jsonschema
import pytest
from helpers import ROOT

from slimheads.kinds.lines import base_reader

SCHEMA = json.loads((ROOT / "clients/model.schema.json").read_text("utf-8"))


def test_the_stored_answers_are_still_pythons():
    cases = harness.stored_cases()
    stored, fresh = [case["answers"] for case in cases], [harness.python_answers(case) for case in cases]
    assert list(harness.differences(stored, fresh)) == [], "Run clients/conformance/make.py, and mend the libraries."


def test_another_text_a_missing_field_and_a_far_confidence_are_differences():
    expected = {"text": "A", "confidence": 0.9, "reason": None}
    assert not list(harness.differences(expected, {"text": "A", "confidence": 0.91, "reason": ""}))
    for got in ({**expected, "text": "B"}, {"text": "A"}, {**expected, "confidence": 0.8}, {"error": "refused"}):
        assert list(harness.differences(expected, got))


def test_every_kind_of_model_fits_the_schema(captcha_export):
    folders = [*ROOT.glob("tests/fixtures/*/*/export"), *harness.FOLDER.glob("models/*"), base_reader.FOLDER]
    assert len(folders) == 8
    for folder in (*folders, captcha_export):
        jsonschema.validate(json.loads((folder / "model.json").read_text("utf-8")), SCHEMA)


@pytest.mark.parametrize("change", [{"format_version": 2}, {"input": {"kind": "line"}}, {"inspection": {}}])
def test_the_schema_refuses_what_a_library_could_not_run(change):
    description = json.loads((base_reader.FOLDER / "model.json").read_text("utf-8"))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(description | change, SCHEMA)
