"""The ``[recall]`` section of the project's configuration."""

from typing import Annotated, Literal

from pydantic import Field

from ..operations.settings import Settings
from .embedders import DEFAULT_MODEL


class RecallSettings(Settings):
    section = "recall"

    embedder: Annotated[
        Literal["onnx", "sentence-transformers", "none"],
        Field(description="What runs the models; with `none`, recall uses keywords and the graph."),
    ] = "onnx"
    model: Annotated[
        str, Field(description="The embedding model: a name on the Hugging Face Hub, or a folder.")
    ] = DEFAULT_MODEL
    reranker: Annotated[
        str, Field(description="The cross-encoder of `--deep`, named likewise.")
    ] = "cross-encoder/ms-marco-MiniLM-L6-v2"
    device: Annotated[
        str | None, Field(description="The device for sentence-transformers, such as `cuda`.")
    ] = None
