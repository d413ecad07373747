"""Runs ONNX's checker, with strict shape inference, on each model in a directory.

Usage: check_models.py DIRECTORY
"""

import pathlib
import sys

import onnx


def check_models(directory: pathlib.Path) -> int:
    """Prints each invalid model's description and error, and returns their count."""
    invalid_count = 0
    for path in sorted(directory.glob("*.onnx")):
        model = onnx.load(path)
        try:
            onnx.checker.check_model(model, full_check=True)
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
            print(f"{model.doc_string or path.name}: {error}")
            invalid_count += 1
    return invalid_count


if __name__ == "__main__":
    sys.exit(1 if check_models(pathlib.Path(sys.argv[1])) else 0)
