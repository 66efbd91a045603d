extends: bases/m2eh.yaml
title: M2EH-T's modules
rows:
  Three branches:
    set: {network.settings: {fusion: false, pyramid_levels: 1, branch_loss: 0}}
  Branches 1 and 2:
    set: {network.settings: {branches: [swin, convnext], fusion: false, pyramid_levels: 1, branch_loss: 0}}
  Branches 1 and 3:
    set: {network.settings: {branches: [swin, additive], fusion: false, pyramid_levels: 1, branch_loss: 0}}
  Branches 2 and 3:
    set: {network.settings: {branches: [convnext, additive], fusion: false, pyramid_levels: 1, branch_loss: 0}}
  With fusion:
    set: {network.settings: {pyramid_levels: 1, branch_loss: 0}}
  With SPP:
    set: {network.settings: {fusion: false, branch_loss: 0}}
  With branch loss:
    set: {network.settings: {fusion: false, pyramid_levels: 1}}
  With all three: {}
published:
  source: >-
    Table 9 of
    "Multi-Branch Network with Multi-Feature Enhancement for Improving the Generalization of Facial Forgery Detection"
  figures:
    Three branches: {FF++: {auc: 99.57}, Celeb-DF-v2: {auc: 78.82}, DFDC: {auc: 87.31}}
    Branches 1 and 2: {FF++: {auc: 95.60}, Celeb-DF-v2: {auc: 50.00}, DFDC: {auc: 49.42}}
    Branches 1 and 3: {FF++: {auc: 57.42}, Celeb-DF-v2: {auc: 50.56}, DFDC: {auc: 52.33}}
    Branches 2 and 3: {FF++: {auc: 81.35}, Celeb-DF-v2: {auc: 59.69}, DFDC: {auc: 59.23}}
    With fusion: {FF++: {auc: 99.68}, Celeb-DF-v2: {auc: 79.47}, DFDC: {auc: 88.85}}
    With SPP: {FF++: {auc: 99.70}, Celeb-DF-v2: {auc: 79.44}, DFDC: {auc: 88.89}}
    With branch loss: {FF++: {auc: 99.63}, Celeb-DF-v2: {auc: 79.08}, DFDC: {auc: 87.98}}
    With all three: {FF++: {auc: 99.75}, Celeb-DF-v2: {auc: 79.54}, DFDC: {auc: 88.92}}
