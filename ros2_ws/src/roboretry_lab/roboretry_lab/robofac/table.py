"""Scores as a table for a terminal."""

from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from roboretry_lab.robofac.dataset import TYPES
from roboretry_lab.robofac.score import RESULTS_FILE

_SHOWN = {"strict": "strict", "lenient": "lenient", "rouge_l": "ROUGE-L", "sbert": "SBERT"}


def print_scores(results: dict[str, Any]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    for split, conditions in results["scores"].items():
        table = Table(split, "n", "score", *conditions, box=box.SIMPLE_HEAD)
        for name, topic in TYPES.items():
            cells = [topics[topic.value] for topics in conditions.values() if topic.value in topics]
            heads = [name, str(cells[0]["count"])] if cells else []
            for metric, label in _SHOWN.items():
                if cells and metric in cells[0]:
                    table.add_row(*heads, label, *(f"{cell[metric]:.3f}" for cell in cells))
                    heads = ["", ""]
        console.print(table)
    if results["unscored"]:
        print(f"{results['unscored']} questions lack an answer and are left out.")
    print(f"Scores: {Path(results['out'], RESULTS_FILE)}")
