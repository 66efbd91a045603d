extends: bases/m2eh.yaml
title: M2EH-T's branch loss weight
rows:
  Weight 0:
    set: {network.settings: {branch_loss: 0}}
  Weight 0.1:
    set: {network.settings: {branch_loss: 0.1}}
  Weight 0.001: {}
  Weight 0.00001:
    set: {network.settings: {branch_loss: 1.0e-5}}
published:
  source: >-
    Table 12 of
    "Multi-Branch Network with Multi-Feature Enhancement for Improving the Generalization of Facial Forgery Detection"
  figures:
    Weight 0: {FF++: {auc: 99.71}, Celeb-DF-v2: {auc: 79.37}, DFDC: {auc: 88.03}}
    Weight 0.1: {FF++: {auc: 99.61}, Celeb-DF-v2: {auc: 78.72}, DFDC: {auc: 87.91}}
    Weight 0.001: {FF++: {auc: 99.75}, Celeb-DF-v2: {auc: 79.54}, DFDC: {auc: 88.92}}
    Weight 0.00001: {FF++: {auc: 99.70}, Celeb-DF-v2: {auc: 79.39}, DFDC: {auc: 88.07}}
