extends: bases/m2eh.yaml
title: M2EH-T's fusion width
rows:
  Width 1000: {}
  Width 3000:
    set: {network.settings: {fusion_width: 3000}}
published:
  source: >-
    Table 11 of
    "Multi-Branch Network with Multi-Feature Enhancement for Improving the Generalization of Facial Forgery Detection"
  figures:
    Width 1000: {FF++: {auc: 99.75}, Celeb-DF-v2: {auc: 79.54}, DFDC: {auc: 88.92}}
    Width 3000: {FF++: {auc: 99.78}, Celeb-DF-v2: {auc: 78.37}, DFDC: {auc: 88.01}}
