"""The flags that choose a vision-language model."""

import json
from typing import Annotated

import typer

Vlm = Annotated[
    str | None,
    typer.Option(
        "--vlm",
        metavar="URL|MODEL",
        help="An OpenAI-compatible server's URL, or a transformers model's hub name or folder. "
        "A server's key comes from ROBORETRY_VLM_API_KEY.",
    ),
]
VlmModel = Annotated[
    str | None,
    typer.Option("--vlm-model", metavar="NAME", help="The model, if the server offers several."),
]
VlmAdapter = Annotated[
    str | None,
    typer.Option("--vlm-adapter", metavar="DIR", help="A LoRA adapter for a transformers model."),
]
Ask = Annotated[
    str | None,
    typer.Option("--ask", metavar="TEXT", help="A question for the VLM about each attempt."),
]


def vlm_assignments(vlm: str | None, model: str | None, adapter: str | None) -> list[str]:
    """The flags that were given, as assignments for `Settings.load`."""
    flags = {"source": vlm, "model": model, "adapter": adapter}
    return [
        f"vlm.{key}={json.dumps(value.strip(), ensure_ascii=False)}"
        for key, value in flags.items()
        if value is not None
    ]
