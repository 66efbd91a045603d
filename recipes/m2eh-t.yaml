# M2EH-T with the paper's settings. First: facetell prepare FaceForensics++ --preset m2eh --out data/m2eh/ffpp
network:
  name: m2eh-t

data:
  manifest: data/m2eh/ffpp
  include: {source: ffpp, method: ["", Deepfakes, Face2Face, FaceSwap, NeuralTextures]}
  batch:
    - {draw: shuffled, count: 16, real_repeats: 4}
  workers: 4

# The paper names no augmentation; this is the list in its authors' code.
augment:
  chance: 0.9
  flip: 0.5
  vertical_flip: 0.5
  quarter_turn: 0.2
  transpose: 0.2
  noise: 0.2
  jitter: 0.2
  colour: 0.2
  enhance: 0.2

optim: {name: adam, rate: 1.0e-4, weight_decay: 1.0e-4, schedule: constant, epochs: 50}

run: {out: runs/m2eh-t, round_steps: 5000, val_limit: 20000, keep: best_accuracy}

export: {name: m2eh-t}
