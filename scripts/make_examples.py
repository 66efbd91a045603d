"""Writes examples/ from the public-domain portraits that scikit-image and matplotlib ship."""

import shutil
from pathlib import Path

import av
import numpy as np
from matplotlib import cbook
from PIL import Image
from skimage import data

from facetell.augmentation.blending import create_warp_blend
from facetell.faces.detection import create_face_detector, detect_faces

EXAMPLES = Path(__file__).parents[1] / "examples"
FRAME_COUNT, FPS, TILE_PX = 72, 24, 400

shutil.copyfile(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False), EXAMPLES / "grace-hopper.jpg")
collins, hopper = data.astronaut(), np.asarray(Image.open(EXAMPLES / "grace-hopper.jpg"))
Image.fromarray(collins).save(EXAMPLES / "eileen-collins.jpg", quality=95)

target, source = (
    max(detect_faces(create_face_detector(), image), key=lambda face: face.width) for image in (hopper, collins)
)
swap = create_warp_blend(hopper, target.landmarks, collins, source.landmarks, np.random.default_rng(0))
Image.fromarray(swap.image).save(EXAMPLES / "forged-face-swap.jpg", quality=95)

with av.open(str(EXAMPLES / "two-portraits.mp4"), "w", options={"movflags": "faststart"}) as video:
    stream = video.add_stream("libx264", FPS, width=2 * TILE_PX, height=TILE_PX, options={"crf": "18"})
    for index in range(FRAME_COUNT):
        tiles = collins[:TILE_PX, index : index + TILE_PX], hopper[index // 2 : index // 2 + TILE_PX, 60 : 60 + TILE_PX]
        video.mux(stream.encode(av.VideoFrame.from_ndarray(np.hstack(tiles), format="rgb24")))
    video.mux(stream.encode())
