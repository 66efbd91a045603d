title: Trained on FaceForensics++ c23, tested on Celeb-DF and DFDC
rows:
  M2EH-T: {recipe: ../m2eh-t.yaml}
  M2EH-S: {recipe: ../m2eh-s.yaml}
  Xception: {recipe: ../xception.yaml}
columns:
  Celeb-DF-v2: {manifest: data/m2eh/celebdf-v2, per_class: 20000}
  Celeb-DF-v1: {manifest: data/m2eh/celebdf-v1, per_class: 20000}
  DFDC: {manifest: data/m2eh/dfdc, per_class: 20000}
published:
  source: >-
    Table 6 of
    "Multi-Branch Network with Multi-Feature Enhancement for Improving the Generalization of Facial Forgery Detection"
  figures:
    M2EH-T: {Celeb-DF-v2: {auc: 79.54}, Celeb-DF-v1: {auc: 77.46}, DFDC: {auc: 88.92}}
    M2EH-S: {Celeb-DF-v2: {auc: 80.10}, Celeb-DF-v1: {auc: 76.89}, DFDC: {auc: 88.78}}
    Xception: {Celeb-DF-v2: {auc: 65.30}, DFDC: {auc: 72.20}}
    M2TR: {Celeb-DF-v2: {auc: 65.17}, Celeb-DF-v1: {auc: 68.57}, DFDC: {auc: 69.94}}
    GocNet: {Celeb-DF-v2: {auc: 65.56}, DFDC: {auc: 66.73}}
    MaDD: {Celeb-DF-v2: {auc: 67.44}}
    HIFE: {Celeb-DF-v2: {auc: 68.41}, DFDC: {auc: 65.46}}
    F3-Net: {Celeb-DF-v2: {auc: 68.69}, Celeb-DF-v1: {auc: 63.57}, DFDC: {auc: 67.45}}
    MTD-Net: {Celeb-DF-v2: {auc: 70.12}}
    HRNet-18: {Celeb-DF-v1: {auc: 72.30}}
    Face X-ray: {Celeb-DF-v1: {auc: 74.20}, DFDC: {auc: 70.00}}
    GFFD: {Celeb-DF-v1: {auc: 79.40}, DFDC: {auc: 79.70}}
    Trans-FCA: {Celeb-DF-v2: {auc: 78.57}}
