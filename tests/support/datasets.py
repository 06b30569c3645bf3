"""Writers of small datasets, laid out as LeRobot, ALOHA, robomimic and Ctrl-World lay theirs out.

Each picture shows its episode by the block's row, and its step by the block's column.
"""

import json

import cv2
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from support.recordings import write_video

LENGTHS = (12, 15, 10)
NAMES = ["pan", "lift", "elbow", "gripper"]


def picture(episode, step):
    rgb = np.full((48, 96, 3), (10, 30, 110), np.uint8)
    rgb[8 + 12 * episode :][:12, 4 * step :][:, :8] = (250, 170, 20)
    return rgb


def shown(rgb):
    """The episode and step of a picture, however it was compressed."""
    rows, columns = np.nonzero(rgb[..., 0].astype(int) - rgb[..., 2] > 60)
    return round((rows.mean() - 13.5) / 12), round((columns.mean() - 3.5) / 4)


def pictures(episode):
    return [picture(episode, step) for step in range(LENGTHS[episode])]


def motion(episode):
    """Three joints (rad), and a gripper (m) that closes from 0.08: fully only in episode 1."""
    part = np.linspace(0, 1, LENGTHS[episode])
    gripper = np.interp(part, [0.3, 0.7], [0.08, 0.0 if episode == 1 else 0.04])
    return np.column_stack([part, 0.5 - part, np.full_like(part, 0.1 * episode), gripper])


def _json_lines(file, rows):
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))


def _made(file):
    file.parent.mkdir(parents=True, exist_ok=True)
    return file


def write_lerobot(
    folder,
    version="v2.1",
    kind="video",
    columns=None,
    cameras=("wrist", "top"),
    robot="made_up",
):
    """`columns` maps a feature to its names, and to what gives its values for an episode."""
    columns = columns or {"observation.state": (NAMES, motion), "action": (NAMES, motion)}
    keys = [f"observation.images.{camera}" for camera in cameras]
    features = {key: {"dtype": kind, "shape": [48, 96, 3]} for key in keys}
    tables, episodes = [], []
    for number, length in enumerate(LENGTHS):
        table = {
            "episode_index": [number] * length,
            "timestamp": np.arange(length, dtype="f4") / 10,
        }
        for key, (names, values) in columns.items():
            table[key] = values(number).tolist()
            features[key] = {"dtype": "float32", "shape": values(number).shape[1:], "names": names}
        for key in keys if kind == "image" else ():
            encoded = (cv2.imencode(".png", it[..., ::-1])[1] for it in pictures(number))
            table[key] = [{"bytes": it.tobytes(), "path": "frame.png"} for it in encoded]
        tables.append(pa.table(table))
        episodes.append({"episode_index": number, "tasks": [f"task {number}"], "length": length})
    info = {"codebase_version": version, "robot_type": robot, "fps": 10, "features": features}
    info |= {"total_episodes": len(LENGTHS), "total_frames": sum(LENGTHS), "chunks_size": 2}
    write = _shared_files if version == "v3.0" else _own_files
    info |= write(folder, tables, episodes, keys if kind == "video" else [])
    (folder / "meta/info.json").write_text(json.dumps(info))
    return folder


def _own_files(folder, tables, episodes, videos):
    data = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
    video = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
    for number, table in enumerate(tables):
        place = {"episode_chunk": number // 2, "episode_index": number}
        pq.write_table(table, _made(folder / data.format(**place)))
        for key in videos:
            write_video(_made(folder / video.format(**place, video_key=key)), pictures(number))
    _json_lines(_made(folder / "meta/episodes.jsonl"), episodes)
    return {"data_path": data, "video_path": video}


def _shared_files(folder, tables, episodes, videos):
    """The first two episodes share their files."""
    data = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
    video = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
    for index, numbers in enumerate([(0, 1), (2,)]):
        place = {"chunk_index": 0, "file_index": index}
        table = pa.concat_tables(tables[number] for number in numbers)
        pq.write_table(table, _made(folder / data.format(**place)), row_group_size=7)
        for key in videos:
            frames = [it for number in numbers for it in pictures(number)]
            write_video(_made(folder / video.format(**place, video_key=key)), frames)
        start = 0
        for number in numbers:
            span = {"from_timestamp": start / 10, "to_timestamp": (start + LENGTHS[number]) / 10}
            episodes[number] |= {f"data/{name}": it for name, it in place.items()}
            for key in videos:
                episodes[number] |= {
                    f"videos/{key}/{name}": it for name, it in (place | span).items()
                }
            start += LENGTHS[number]
    listing = _made(folder / "meta/episodes/chunk-000/file-000.parquet")
    pq.write_table(pa.Table.from_pylist(episodes), listing)
    return {"data_path": data, "video_path": video}


def write_aloha(folder, compress=False):
    """The right arm moves. Grippers run from 0 (closed) to 1, as ALOHA's recorder scales them."""
    for number, length in enumerate(LENGTHS):
        qpos = np.zeros((length, 14))
        qpos[:, 6], qpos[:, 7:10], qpos[:, 13] = (
            1,
            motion(number)[:, :3],
            motion(number)[:, 3] / 0.08,
        )
        frames = np.array(pictures(number))
        if compress:
            encoded = [cv2.imencode(".jpg", it)[1] for it in frames]
            longest = max(map(len, encoded))
            frames = np.array([np.pad(it, (0, longest - len(it))) for it in encoded])
        with h5py.File(_made(folder / f"episode_{number}.hdf5"), "w") as root:
            root.attrs.update(sim=False, compress=compress, instruction=f"task {number}")
            root["observations/qpos"] = root["action"] = qpos
            root["observations/qvel"] = np.zeros_like(qpos)
            for camera in ("cam_left_wrist", "cam_high"):
                root[f"observations/images/{camera}"] = frames
    return folder


def write_robomimic(file, upside_down=False):
    with h5py.File(_made(file), "w") as root:
        data = root.create_group("data")
        data.attrs["env_args"] = json.dumps({"env_kwargs": {"control_freq": 10}})
        data.attrs["macros_image_convention"] = "opengl" if upside_down else "opencv"
        for number, length in enumerate(LENGTHS):
            demo, moved = data.create_group(f"demo_{number}"), motion(number)
            demo.attrs["ep_meta"] = json.dumps({"lang": f"task {number}"})
            closing = np.where(moved[:, 3] < 0.08, 1.0, -1.0)
            demo["actions"] = np.column_stack([np.zeros((length, 6)), closing])
            demo["rewards"] = (np.arange(length) > 8) * float(number != 1)
            demo["dones"] = np.arange(length) == length - 1
            demo["obs/object"] = demo["states"] = np.ones((length, 10))
            demo["obs/robot0_joint_pos"] = demo["obs/robot0_eef_pos"] = moved[:, :3]
            demo["obs/robot0_eef_quat"] = np.tile([1.0, 0, 0, 0], (length, 1))
            demo["obs/robot0_gripper_qpos"] = moved[:, 3:] * [0.5, -0.5]
            frames = np.array(pictures(number))[:, :: -1 if upside_down else 1]
            demo["obs/robot0_eye_in_hand_image"] = demo["obs/agentview_image"] = frames
    return file


def write_ctrl_world(folder):
    """Signals at three times the videos' rate. DROID's gripper is 1 when it is closed."""
    for number in range(len(LENGTHS)):
        moved = motion(number).repeat(3, axis=0)[:-1]
        pose, closed = np.pad(moved[:, :3], ((0, 0), (0, 3))), 1 - moved[:, 3] / 0.08
        videos = [f"videos/val/{number}/{camera}.mp4" for camera in range(2)]
        for video in videos:
            write_video(_made(folder / video), pictures(number))
        episode = {
            "texts": [f"task {number}"],
            "success": int(number != 1),
            "videos": [{"video_path": it} for it in videos],
            "states": np.column_stack([pose, closed])[::3].tolist(),
            "observation.state.joint_position": moved[:, :3].tolist(),
            "observation.state.gripper_position": closed.tolist(),
            "action.gripper_position": closed.tolist(),
        }
        _made(folder / f"annotation/val/{number:04d}.json").write_text(json.dumps(episode))
    return folder
