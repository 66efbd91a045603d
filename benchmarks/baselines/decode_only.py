"""Decodes the frames that a default scan plans, one file per core, and does nothing with them.

This is the lower bound for a scan. Prints the number of frames.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from facetell.media.readers import open_video
from facetell.media.sampling import FrameSampler, Sampling


def count_decoded_frames(path: str) -> int:
    with open_video(Path(path)) as video:
        return sum(1 for _ in FrameSampler(video, Sampling()).decode_planned_frames())


if __name__ == "__main__":
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        print(sum(pool.map(count_decoded_frames, sys.argv[1:])))
