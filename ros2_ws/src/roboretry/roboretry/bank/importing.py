"""Brings an exported folder or another bank into a bank, whole or not at all."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from roboretry.bank.exporting import DESCRIPTIONS, MANIFEST, RECORDS
from roboretry.bank.folder import Folder
from roboretry.bank.images import Album
from roboretry.bank.store import Added, Bank, Incoming
from roboretry.bank.tracking import tracked
from roboretry_core.errors import InputError


def import_into(target: Path, source: Path) -> Added:
    """The bank at `target` is made if need be."""
    if source.is_dir():
        folder = Folder(source)
        with Bank(target) as bank:
            return bank.merge(tracked(folder.entries(), "importing", len(folder)))
    if source.name in (MANIFEST, RECORDS, DESCRIPTIONS):
        raise InputError(f"{source} is one part of an export; give its folder")
    if not source.exists():
        raise InputError(f"there is no folder or bank at {source}")
    with Bank(source, create=False) as other, Bank(target) as bank:
        entries = (Incoming(it, partial(_checked, other), str(source)) for it in other.records())
        return bank.merge(tracked(entries, "importing", len(other)))


def _checked(bank: Bank, image: str) -> bytes:
    """Records share images by id, so a wrong one would show in records added later too."""
    if Album().add(bank.image(image)) != image:
        raise InputError(f"{bank.path} is damaged: image {image!r} has other pixels than it had")
    return bank.png(image)
