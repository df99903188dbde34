"""Turns Python's objects into the values that the runtime takes."""

import contextlib
import copy
import sys
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from headrace.declaration import Declaration


def model_or_value(value: Any) -> Any:
    """A Stim circuit as its error model, and a copy of anything that the caller could change before it is used."""
    stim = sys.modules.get("stim")
    if stim and isinstance(value, stim.Circuit):
        return _model_of(value)
    if isinstance(value, np.ndarray) or (stim and isinstance(value, stim.DetectorErrorModel)):
        return value.copy()
    if isinstance(value, list | tuple):
        return copy.deepcopy(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _model_of(circuit: Any) -> Any:
    with contextlib.suppress(ValueError):
        return circuit.detector_error_model()
    model = circuit.detector_error_model(approximate_disjoint_errors=True)
    warnings.warn(
        "the circuit's model takes disjoint errors for independent ones, so shots sampled from it are approximate; "
        "give hr.qec.dem_of(circuit) to accept that",
        RuntimeWarning,
        stacklevel=1,
    )
    return model


def device_name(device: object) -> str:
    if not isinstance(device, str):
        raise TypeError(f"device is {device!r}; expected 'cpu', 'gpu', 'gpu:N' or 'auto'")
    return device


def encode_value(value: Any) -> Any:
    """A Stim model travels as the contents of its file."""
    stim = sys.modules.get("stim")
    return f"{value}\n".encode() if stim and isinstance(value, stim.DetectorErrorModel) else value


def encode(declaration: Declaration, settings: Mapping[str, Any]) -> dict[str, Any]:
    # The runtime takes a blank for a slip where there is a default, and wants the word.
    worded = {param.name for param in declaration.params if param.accepts_none}
    return {
        name: "none" if value is None and name in worded else encode_value(value) for name, value in settings.items()
    }
