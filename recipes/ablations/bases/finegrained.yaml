# What the fine-grained paper's three ablations share.
# Paths are relative to the recipe that extends this one.
recipe: ../finegrained.yaml
seeds: [0, 1, 2]
metrics: [accuracy, auc]
columns:
  Deepfakes:
    manifest: data/finegrained/ffpp
    resplit: &split {train: 0.63, val: 0.07, test: 0.3}
    include: &deepfakes {source: ffpp, method: ["", Deepfakes]}
    set: {data.include: *deepfakes}
  FaceSwap:
    manifest: data/finegrained/ffpp
    resplit: *split
    include: &faceswap {source: ffpp, method: ["", FaceSwap]}
    set: {data.include: *faceswap}
