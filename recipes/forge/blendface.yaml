# mapooon/BlendFace, non-commercial.
# Written from the program's documentation and source; not yet run against the program itself.
method: BlendFace
family: gan
folder: ${BLENDFACE_HOME}/swapping
command: [python, inference.py, -w, checkpoints/blendswap.pth, -s, "{source}", -t, "{target}", -o, "{out}/fake.png"]
source: {align: arcface, size: 112}
target: {align: ffhq, size: 256}
