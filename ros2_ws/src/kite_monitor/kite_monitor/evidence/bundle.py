"""All the evidence of one attempt, and the forms in which a VLM reads it."""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from kite_monitor.evidence.drawing import montage, to_square
from kite_monitor.evidence.keyframe import FAILURE, MOTION, UNIFORM, Keyframe, Relation
from roboretry_core.arrays import Image
from roboretry_core.sensing import Series


@dataclass(frozen=True, eq=False)
class Evidence:
    instruction: str
    robot: str
    """The robot profile's description; empty without one."""
    plan: tuple[str, ...] = ()
    camera: str | None = None
    """The view that the keyframes come from. None, with no keyframes, if there is no camera."""
    keyframes: tuple[Keyframe, ...] = ()
    """In order of time."""
    motion: Series | None = None
    """[frames] mean optical flow since the frame before, in image sizes. None if not scored."""
    metric: bool = False
    """Whether positions are in metres. Otherwise they are relative."""
    square: bool = False
    """Whether `images` stretches each image to 512 x 512."""
    hints: tuple[str, ...] = ()
    """Which missing inputs would tell more, each as a sentence."""

    @property
    def global_graph(self) -> dict[str, Any]:
        """The keyframes' scene graphs merged by track id, as JSON values.

        `nodes` are {id, label, track}, where the track maps a keyframe's index to [x, y, z] or
        None. `relations` are [subject id, predicate, object id, keyframe indices].
        """
        nodes: dict[int, dict[str, Any]] = {}
        holds: dict[Relation, list[int]] = defaultdict(list)
        for keyframe in self.keyframes:
            for seen in keyframe.objects:
                blank = {"id": seen.track_id, "label": seen.label, "track": {}}
                place = seen.position and [round(value, 2) + 0.0 for value in seen.position]
                nodes.setdefault(seen.track_id, blank)["track"][str(keyframe.index)] = place
            for relation in keyframe.relations:
                holds[relation].append(keyframe.index)
        return {
            "axes": "x right, y down, z away from the camera",
            "units": "metres" if self.metric else "relative",
            "nodes": [nodes[track_id] for track_id in sorted(nodes)],
            "relations": sorted(
                [edge.subject, edge.predicate.value, edge.object, indices]
                for edge, indices in holds.items()
            ),
        }

    @property
    def prefix(self) -> str:
        """KITE's tagged context, which goes before every question. It never names the failure."""
        steps = " ".join(f"{number}. {step}" for number, step in enumerate(self.plan, 1))
        lines = [f"[ROBOT] {self.robot}", f"[PLAN] {steps}"]
        for keyframe in self.keyframes:
            tokens = [f"[{keyframe.tag}]"]
            if keyframe.contact:
                tokens.append(f"[CONTACT] {keyframe.contact.value}")
            if events := [why for why in keyframe.reasons if why not in (MOTION, UNIFORM, FAILURE)]:
                tokens.append(f"[EVENT] {', '.join(events)}")
            lines.append(" ".join(tokens))
        graph = json.dumps(self.global_graph, separators=(",", ":"), ensure_ascii=False)
        lines.append(f"[GLOBAL_SCENE] {graph}")
        return "\n".join(" ".join(line.split()) for line in lines)

    @property
    def has_bev(self) -> bool:
        return any(keyframe.bev is not None for keyframe in self.keyframes)

    def images(self) -> list[Image]:
        """What goes with a question: every overlay in order, then every BEV."""
        images = [keyframe.overlay for keyframe in self.keyframes]
        images += [keyframe.bev for keyframe in self.keyframes if keyframe.bev is not None]
        return [to_square(image) for image in images] if self.square else images

    def storyboard(self) -> Image:
        """One image of every overlay, each above its BEV. There must be a keyframe."""
        return montage(
            [
                [keyframe.overlay] if keyframe.bev is None else [keyframe.overlay, keyframe.bev]
                for keyframe in self.keyframes
            ]
        )
