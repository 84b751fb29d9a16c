"""Small videos for tests."""

import cv2
import numpy as np

CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG", ".webm": "VP80"}


def write_video(path, frames, rate=20):
    """`frames` are RGB or grey."""
    codec = cv2.VideoWriter.fourcc(*CODECS[path.suffix])
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, codec, rate, frames[0].shape[1::-1])
    for frame in frames:
        colour = np.dstack([frame] * 3) if frame.ndim == 2 else frame
        writer.write(np.ascontiguousarray(colour[..., ::-1]))
    writer.release()
    return path


def scene(*placed, shape=(120, 320)):
    """A grey frame with each (image, left, top) on it, the last in front."""
    frame = np.full(shape + placed[0][0].shape[2:] if placed else shape, 120, np.uint8)
    for image, left, top in placed:
        frame[top : top + len(image), left : left + image.shape[1]] = image
    return frame
