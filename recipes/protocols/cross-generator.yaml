title: Trained on FaceForensics++ c23, tested on UADFV, WildDeepfake, DiFF and HybridGenFace
rows:
  M2EH-T: {recipe: ../m2eh-t.yaml}
  M2EH-S: {recipe: ../m2eh-s.yaml}
  Capsule: {recipe: ../capsule.yaml}
columns:
  UADFV: {manifest: data/m2eh/uadfv, split: all, per_class: 20000}
  WildDeepfake: {manifest: data/m2eh/wilddeepfake, per_class: 20000}
  DiFF: {manifest: data/m2eh/diff, per_class: 20000}
  HGF: {manifest: data/m2eh/hgf, per_class: 20000}
published:
  source: >-
    Table 8 of
    "Multi-Branch Network with Multi-Feature Enhancement for Improving the Generalization of Facial Forgery Detection"
  figures:
    M2EH-T: {UADFV: {auc: 90.75}, WildDeepfake: {auc: 77.09}, DiFF: {auc: 72.58}, HGF: {auc: 59.42}}
    M2EH-S: {UADFV: {auc: 87.77}, WildDeepfake: {auc: 87.35}, DiFF: {auc: 63.96}, HGF: {auc: 56.62}}
    Capsule: {UADFV: {auc: 81.01}, WildDeepfake: {auc: 68.46}, DiFF: {auc: 57.68}, HGF: {auc: 52.50}}
    Multi-task: {UADFV: {auc: 61.11}, WildDeepfake: {auc: 57.62}, DiFF: {auc: 41.73}, HGF: {auc: 40.80}}
    DCVit: {UADFV: {auc: 63.59}, WildDeepfake: {auc: 70.33}, DiFF: {auc: 50.88}, HGF: {auc: 54.80}}
    CNNDetection: {UADFV: {auc: 63.99}, WildDeepfake: {auc: 57.38}, DiFF: {auc: 58.97}, HGF: {auc: 57.78}}
    M2TR: {UADFV: {auc: 82.70}, WildDeepfake: {auc: 76.30}, DiFF: {auc: 70.90}, HGF: {auc: 56.80}}
