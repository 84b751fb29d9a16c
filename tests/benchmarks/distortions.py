"""Seeded ways to spoil a grey probe. Each takes and gives a uint8 image."""

import cv2
import numpy as np

_COVERED_SHARE = 0.3


def _covered(image, pattern, random):
    """A rectangle of the pattern, of any shape and anywhere."""
    height, width = image.shape
    shares = np.sqrt(_COVERED_SHARE * np.exp(random.uniform(-0.6, 0.6) * np.array([1, -1])))
    rows, columns = np.rint(shares * image.shape).astype(int)
    top, left = random.integers(height - rows + 1), random.integers(width - columns + 1)
    block = np.s_[top : top + rows, left : left + columns]
    result = image.copy()
    result[block] = np.clip(random.uniform(50, 200) + 50 * pattern / pattern.std(), 0, 255)[block]
    return result


def blotches(image, random):
    sigma_x, sigma_y = random.uniform(0.01, 0.05, 2) * image.shape[1]
    noise = cv2.GaussianBlur(random.normal(size=image.shape), (0, 0), sigma_x, sigmaY=sigma_y)
    return _covered(image, noise, random)


def stripes(image, random):
    y, x = np.indices(image.shape) / image.shape[1]
    angle, cycles = random.uniform(0, np.pi), random.uniform(4, 14)
    waves = np.sin(2 * np.pi * cycles * (x * np.cos(angle) + y * np.sin(angle)))
    return _covered(image, np.sign(waves), random)


def loose_frame(image, random):
    """Up to 18% smaller, 8 degrees turned and 8% of the width off centre."""
    height, width = image.shape
    turn, scale = random.uniform(-8, 8), random.uniform(0.82, 1)
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), turn, scale)
    matrix[:, 2] += random.uniform(-0.08, 0.08, 2) * width
    return cv2.warpAffine(image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)


def heavy_blur(image, random):
    return cv2.GaussianBlur(image, (0, 0), 0.087 * image.shape[1])


def scarf(image, random):
    """The same knit for everyone, a little shifted, over the lowest 38%."""
    knit = cv2.GaussianBlur(np.random.default_rng(3).normal(size=image.shape), (0, 0), 2)
    knit = np.roll(knit / knit.std(), random.integers(-2, 3, 2), (0, 1))
    top = int(0.62 * len(image))
    return np.vstack([image[:top], np.clip(120 + 50 * knit[top:], 0, 255).astype(np.uint8)])


def distorted(images, distortion):
    random = np.random.default_rng(1)
    return np.array([distortion(image, random) for image in images])
