"""The encoder's training loop, which resumes from checkpoints."""

from __future__ import annotations

from pathlib import Path

import torch
from tqdm import tqdm

from gaze_ros.io.files.atomic import write_atomically
from gaze_ros.training.config import EncoderConfig
from gaze_ros.training.encoder.network import export_encoder
from gaze_ros.training.encoder.optimizer import EncoderOptimizer
from gaze_ros.training.encoder.patches import Batch
from gaze_ros.type_aliases import RecordArray
from gaze_ros.vision.regression.encoder import Encoder

STEPS_PER_CHECKPOINT = 250


def fit_encoder(
    config: EncoderConfig, examples: RecordArray, seed: int, checkpoint_path: Path
) -> Encoder:
    """Train the encoder, on a GPU if there is one.

    Args:
        config: The architecture and the optimization settings.
        examples: Records of `ENCODER_EXAMPLE`.
        seed: The random seed. On a CPU, an interruption does not change the result.
        checkpoint_path: The file that holds the training state, from which training resumes.
    """
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    tensors = Batch(*(torch.from_numpy(examples[field]).to(device) for field in Batch._fields))
    torch.manual_seed(seed)
    optimizer = EncoderOptimizer(config, device)
    first_step = 0
    if checkpoint_path.exists():
        first_step, state = torch.load(checkpoint_path, map_location=device, weights_only=True)
        optimizer.load_state(state)
    steps = range(first_step, config.step_count)
    for step in tqdm(steps, "encoder", config.step_count, leave=False, initial=first_step):
        if step % STEPS_PER_CHECKPOINT == 0:
            with write_atomically(checkpoint_path) as temporary_path:
                torch.save((step, optimizer.get_state()), temporary_path)
            torch.manual_seed(seed + 1 + step)
        indices = torch.randint(len(examples), (config.batch_size,), device=device)
        optimizer.run_step(tensors, indices, step / config.step_count)
    return export_encoder(optimizer.network, config)
