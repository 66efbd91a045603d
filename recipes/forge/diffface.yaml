# hxngiee/DiffFace, non-commercial. Needs CUDA. It reads all of data/src and data/targ, so both must be empty.
# Written from the program's documentation and source; not yet run against the program itself.
method: DiffFace
family: diffusion
folder: ${DIFFFACE_HOME}
command: [python, main.py, --output_path, "{out}", --seed, "{seed}"]
source: {align: ffhq, size: 256, file: data/src/source.png}
target: {align: ffhq, size: 256, file: data/targ/target.png}
random: true
# Its attempts are named by their identity distance, so the first in order is the closest.
result: Rank0/*.png
