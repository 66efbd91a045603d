# e4s2022/e4s, MIT. Needs CUDA, and its weights under pretrained_ckpts/.
# Written from the program's documentation and source; not yet run against the program itself.
method: E4S
family: gan
folder: ${E4S_HOME}
# Run as a module: as a script it cannot import the repository's `src` package.
command: [python, -m, scripts.face_swap, --source, "{source}", --target, "{target}", --output_dir, "{out}"]
source: {align: ffhq, size: 1024}
target: {align: ffhq, size: 1024}
result: swap_*.png
