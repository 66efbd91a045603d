# What M2EH's four ablations share.
# Paths are relative to the recipe that extends this one.
recipe: ../m2eh-t.yaml
seeds: [0, 1, 2]
columns:
  FF++:
    manifest: data/m2eh/ffpp
    include: {source: ffpp, method: ["", Deepfakes, Face2Face, FaceSwap, NeuralTextures]}
  Celeb-DF-v2: {manifest: data/m2eh/celebdf-v2, per_class: 20000}
  DFDC: {manifest: data/m2eh/dfdc, per_class: 20000}
