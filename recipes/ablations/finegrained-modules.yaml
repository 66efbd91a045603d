extends: bases/finegrained.yaml
title: The fine-grained network's modules (its Table 3)
rows:
  Xception:
    set: {network.settings: {localisation: false, placement: 1}}
  GAM:
    set: {network.settings: {localisation: false}}
  FLM:
    set: {network.settings: {fusion: 0, placement: 1}}
  FLM + CGFM:
    set: {network.settings: {placement: 1}}
  FLM + CGFM + GAM: {}
published:
  source: >-
    the text of section 4.5.4 of
    "Multi-Branch Deepfake Detection Algorithm Based on Fine-Grained Features"
  figures:
    FLM + CGFM + GAM: {Deepfakes: {accuracy: 98.67, auc: 99.80}, FaceSwap: {accuracy: 98.55, auc: 99.72}}
