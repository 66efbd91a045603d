title: Trained on three FaceForensics++ methods, tested on the fourth
rows:
  M2EH-T: {recipe: ../m2eh-t.yaml}
  M2EH-S: {recipe: ../m2eh-s.yaml}
metrics: [auc, accuracy]
columns:
  GID-DF:
    manifest: data/m2eh/ffpp
    include: {source: ffpp, method: ["", Deepfakes]}
    per_class: 20000
    set: {data.exclude: {method: Deepfakes}}
  GID-FF:
    manifest: data/m2eh/ffpp
    include: {source: ffpp, method: ["", Face2Face]}
    per_class: 20000
    set: {data.exclude: {method: Face2Face}}
published:
  source: >-
    Table 7 of
    "Multi-Branch Network with Multi-Feature Enhancement for Improving the Generalization of Facial Forgery Detection"
  figures:
    M2EH-T: {GID-DF: {auc: 95.15, accuracy: 85.86}, GID-FF: {auc: 84.92, accuracy: 70.89}}
    M2EH-S: {GID-DF: {auc: 95.23, accuracy: 86.50}, GID-FF: {auc: 86.66, accuracy: 70.91}}
    EfficientNet: {GID-DF: {auc: 91.11, accuracy: 82.40}, GID-FF: {auc: 80.1, accuracy: 63.32}}
    ForensicTransfer: {GID-DF: {accuracy: 72.01}, GID-FF: {accuracy: 64.50}}
    Multi-task: {GID-DF: {accuracy: 70.30}, GID-FF: {accuracy: 58.74}}
    MLDG: {GID-DF: {auc: 91.82, accuracy: 84.21}, GID-FF: {auc: 77.10, accuracy: 63.46}}
    LTW: {GID-DF: {auc: 92.70, accuracy: 85.60}, GID-FF: {auc: 80.20, accuracy: 65.60}}
    DCL: {GID-DF: {auc: 94.90, accuracy: 87.70}, GID-FF: {auc: 82.93, accuracy: 68.40}}
    M2TR: {GID-DF: {auc: 94.91, accuracy: 81.07}, GID-FF: {auc: 76.99, accuracy: 55.71}}
    F3-Net: {GID-DF: {auc: 94.95, accuracy: 83.57}, GID-FF: {auc: 81.20, accuracy: 61.07}}
