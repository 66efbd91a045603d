"""Compositions of the example portraits, as edited photos and videos have them."""

import cv2
import numpy as np

from facetell.augmentation.transforms import resize_image


def compose_scene(size, *placements):
    """Return a dark image of `size` (width, height) with each (image, left, top) of `placements` on it."""
    scene = np.full((size[1], size[0], 3), 40, np.uint8)
    for image, left, top in placements:
        scene[top : top + image.shape[0], left : left + image.shape[1]] = image
    return scene


def shift_image(image, pixels):
    return np.roll(image, pixels, axis=1)


def rotate_image(image, clockwise_degrees):
    height, width = image.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), -clockwise_degrees, 1)
    return cv2.warpAffine(image, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def convert_to_grey(image):
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def place_over_blurred_copy(clip, size, sigma):
    """Return a landscape `clip` across the middle of a portrait frame of `size`, over an enlarged copy of itself."""
    width, height = size
    margin = (clip.shape[1] - clip.shape[0] * width // height) // 2
    backdrop = resize_image(cv2.GaussianBlur(clip, (0, 0), sigma)[:, margin:-margin], width, height)
    foreground = resize_image(clip, width, width * clip.shape[0] // clip.shape[1])
    return compose_scene(size, (backdrop, 0, 0), (foreground, 0, (height - len(foreground)) // 2))
