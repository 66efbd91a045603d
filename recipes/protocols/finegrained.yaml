title: The fine-grained network, trained and tested on each dataset, split 7:3
rows:
  Fine-grained: {recipe: ../finegrained.yaml}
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
  Celeb-DF-v2:
    manifest: data/finegrained/celebdf-v2
    resplit: *split
    set: {data.manifest: data/finegrained/celebdf-v2, data.include: {}}
published:
  source: >-
    the text of section 4.5.4 of
    "Multi-Branch Deepfake Detection Algorithm Based on Fine-Grained Features"
  figures:
    Fine-grained: {Deepfakes: {accuracy: 98.67, auc: 99.80}, FaceSwap: {accuracy: 98.55, auc: 99.72}, Celeb-DF-v2: {accuracy: 98.37, auc: 99.58}}
