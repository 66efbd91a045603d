title: In-domain, FaceForensics++ c23
rows:
  M2EH-T: {recipe: ../m2eh-t.yaml}
  M2EH-S: {recipe: ../m2eh-s.yaml}
  Xception: {recipe: ../xception.yaml}
metrics: [auc, accuracy]
columns:
  FF++:
    manifest: data/m2eh/ffpp
    include: {source: ffpp, method: ["", Deepfakes, Face2Face, FaceSwap, NeuralTextures]}
published:
  source: >-
    Table 5 of
    "Multi-Branch Network with Multi-Feature Enhancement for Improving the Generalization of Facial Forgery Detection"
  figures:
    M2EH-T: {FF++: {auc: 99.75, accuracy: 97.09}}
    M2EH-S: {FF++: {auc: 99.80, accuracy: 97.59}}
    Xception: {FF++: {auc: 94.86, accuracy: 92.39}}
    SPSL: {FF++: {auc: 95.32, accuracy: 91.50}}
    F3-Net: {FF++: {auc: 98.10, accuracy: 97.52}}
    HFI-Net: {FF++: {auc: 98.66, accuracy: 95.12}}
    LiSiam: {FF++: {auc: 99.13, accuracy: 96.51}}
    F2Trans-S: {FF++: {auc: 99.18, accuracy: 96.09}}
    F2Trans-B: {FF++: {auc: 99.24, accuracy: 96.60}}
    MaDD: {FF++: {auc: 99.29, accuracy: 97.60}}
    PEL: {FF++: {auc: 99.32, accuracy: 97.63}}
    MH-FFNet: {FF++: {auc: 99.44, accuracy: 97.37}}
    SGF: {FF++: {auc: 99.34, accuracy: 98.41}}
    Local-Relation: {FF++: {auc: 99.46, accuracy: 97.59}}
    M2TR: {FF++: {auc: 99.51, accuracy: 97.93}}
    HRNet-18: {FF++: {auc: 99.60, accuracy: 96.95}}
