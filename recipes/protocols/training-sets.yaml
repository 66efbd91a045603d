# The paper's column is headed Celeb-DF, with no version.
title: Capsule trained on FaceForensics++ and on HybridGenFace
recipe: ../capsule.yaml
rows:
  On FF++: {}
  On HGF: {set: {data.manifest: data/m2eh/hgf, data.include: {}}}
columns:
  FF++:
    manifest: data/m2eh/ffpp
    include: {source: ffpp, method: ["", Deepfakes, Face2Face, FaceSwap, NeuralTextures]}
  HGF: {manifest: data/m2eh/hgf, per_class: 20000}
  Celeb-DF-v2: {manifest: data/m2eh/celebdf-v2, per_class: 20000}
  WildDeepfake: {manifest: data/m2eh/wilddeepfake, per_class: 20000}
  DiFF: {manifest: data/m2eh/diff, per_class: 20000}
published:
  source: >-
    Table 4 of
    "Multi-Branch Network with Multi-Feature Enhancement for Improving the Generalization of Facial Forgery Detection"
  figures:
    On FF++: {FF++: {auc: 86.76}, HGF: {auc: 47.51}, Celeb-DF-v2: {auc: 67.42}, WildDeepfake: {auc: 68.46}, DiFF: {auc: 46.78}}
    On HGF: {FF++: {auc: 87.50}, HGF: {auc: 70.62}, Celeb-DF-v2: {auc: 67.95}, WildDeepfake: {auc: 70.03}, DiFF: {auc: 50.09}}
