# Capsule-Forensics v2 with its authors' settings, on M2EH's data.
network:
  name: capsule

data:
  manifest: data/m2eh/ffpp
  include: {source: ffpp, method: ["", Deepfakes, Face2Face, FaceSwap, NeuralTextures]}
  batch:
    - {draw: reals, count: 16}
    - {draw: fakes, count: 16}
  workers: 4

augment: {flip: 0}

optim: {name: adam, rate: 5.0e-4, weight_decay: 0, schedule: constant, epochs: 25}

run: {out: runs/capsule, round_steps: 5000, val_limit: 20000, keep: best_accuracy}

export: {name: capsule}
