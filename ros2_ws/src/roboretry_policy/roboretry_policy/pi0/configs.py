"""A recipe as openpi's configs."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from openpi.shared import normalize
from openpi.training.config import DataConfig, DataConfigFactory, TrainConfig
from openpi.training.optimizer import AdamW, CosineDecaySchedule
from openpi.training.weight_loaders import CheckpointWeightLoader
from openpi.transforms import Group

from roboretry_policy.pi0.blocks import Blocks
from roboretry_policy.pi0.folders import ASSET, Run
from roboretry_policy.pi0.model import RoboRetryFASTConfig
from roboretry_policy.pi0.pairing import WithSlots
from roboretry_policy.pi0.tokens import Tokenizer

MAX_WARMUP_STEPS = 1000


def model_config(run: Run) -> RoboRetryFASTConfig:
    return RoboRetryFASTConfig(
        paligemma_variant="gemma_2b_lora" if run.recipe.lora else "gemma_2b",
        action_dim=run.robot.action_width,
        action_horizon=run.robot.horizon,
        max_token_len=run.recipe.max_token_len,
    )


def train_config(
    run: Run, data: Path, out: Path, *, fsdp_devices: int = 1, workers: int = 0, wandb: bool = False
) -> TrainConfig:
    """It resumes from the checkpoints in `out`, if there are any. Both paths are absolute."""
    recipe, model = run.recipe, model_config(run)
    return TrainConfig(
        # openpi joins these three for its checkpoints' folder.
        checkpoint_base_dir=str(out.parent),
        name=".",
        exp_name=out.name,
        project_name="roboretry",
        resume=True,
        model=model,
        weight_loader=CheckpointWeightLoader(recipe.base),
        freeze_filter=model.get_freeze_filter(),
        # openpi holds frozen weights in bfloat16, where averaging them would round them away.
        ema_decay=None,
        optimizer=AdamW(),
        lr_schedule=CosineDecaySchedule(
            warmup_steps=min(MAX_WARMUP_STEPS, recipe.steps // 10),
            peak_lr=recipe.learning_rate,
            decay_steps=recipe.steps,
            decay_lr=recipe.learning_rate / 10,
        ),
        num_train_steps=recipe.steps,
        batch_size=recipe.batch_size,
        seed=recipe.seed,
        data=_ExportedData(repo_id=str(data), run=run),
        num_workers=workers,
        fsdp_devices=fsdp_devices,
        wandb_enabled=wandb,
    )


@dataclass(frozen=True, kw_only=True)
class _ExportedData(DataConfigFactory):  # type: ignore[misc]
    """LeRobot joins `repo_id` to its own folder, so an absolute path stands as it is."""

    run: Run

    def create(self, assets_dirs: Path, model_config: RoboRetryFASTConfig) -> DataConfig:
        folder, recipe = Path(self.repo_id), self.run.recipe
        stats = normalize.load(folder)
        tokenizer = Tokenizer(recipe.max_token_len)
        blocks = Blocks(tokenizer, stats, self.run.robot.cameras, recipe.slots)
        return DataConfig(
            repo_id=self.repo_id,
            asset_id=ASSET,
            norm_stats=stats,
            use_quantile_norm=True,
            repack_transforms=Group(inputs=[WithSlots(folder, recipe)]),
            model_transforms=Group(inputs=[blocks]),
        )
