"""The model, for use from Python: `from model import Model, BaseModel`.

Run, it prints a network's layers, shapes and sizes:

python model.py --network vgg6
"""

from slimheads.commands import main

if __name__ == "__main__":
    main("model")
else:
    from slimheads.kinds.classes.model import BaseModel, Model

    __all__ = ["BaseModel", "Model"]
