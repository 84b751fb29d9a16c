"""Test photos made from LFW's."""

import numpy as np
from PIL import Image

LFW_FACE_WIDTH = 95


def lfw_photo(shared, name, number=1):
    with Image.open(shared / "data" / "lfw" / name / f"{name}_{number:04}.jpg") as photo:
        return np.array(photo)


def scaled(image, factor):
    size = round(image.shape[1] * factor), round(image.shape[0] * factor)
    return np.array(Image.fromarray(image).resize(size, Image.LANCZOS))


def group_photo(portraits, size=(3000, 4000), face_width=90):
    """Up to 30 LFW photos on a noisy wall of (height, width), and the (x, y) of their centres."""
    height, width = size
    photo = np.random.default_rng(0).integers(120, 136, (height, width, 3), np.uint8)
    centres = []
    for index, portrait in enumerate(portraits):
        tile = scaled(portrait, face_width / LFW_FACE_WIDTH)
        row, column = divmod(index, 6)
        x, y = round((column + 0.5) * width / 6), round((row + 0.5) * height / 5)
        top, left = y - len(tile) // 2, x - len(tile) // 2
        photo[top : top + len(tile), left : left + len(tile)] = tile
        centres.append((x, y))
    return photo, centres


def holds(box, point):
    left, top, width, height = box
    return left <= point[0] < left + width and top <= point[1] < top + height
