extends: bases/m2eh.yaml
title: M2EH's branch depths
rows:
  All tiny: {}
  Deep branches 2 and 3:
    set: {network.settings: {convnext_depths: [3, 3, 27, 3], additive_depths: [4, 4, 36, 6]}}
  Deep branch 1:
    set: {network.settings: {swin_depths: [2, 2, 18, 2]}}
  All deep:
    set: {network.settings: {swin_depths: [2, 2, 18, 2], convnext_depths: [3, 3, 27, 3], additive_depths: [4, 4, 36, 6]}}
published:
  source: >-
    Table 10 of
    "Multi-Branch Network with Multi-Feature Enhancement for Improving the Generalization of Facial Forgery Detection"
  figures:
    All tiny: {FF++: {auc: 99.75}, Celeb-DF-v2: {auc: 79.54}, DFDC: {auc: 88.92}}
    Deep branches 2 and 3: {FF++: {auc: 98.86}, Celeb-DF-v2: {auc: 77.03}, DFDC: {auc: 87.35}}
    Deep branch 1: {FF++: {auc: 98.66}, Celeb-DF-v2: {auc: 78.17}, DFDC: {auc: 86.22}}
    All deep: {FF++: {auc: 99.80}, Celeb-DF-v2: {auc: 80.10}, DFDC: {auc: 88.78}}
