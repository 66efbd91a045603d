extends: bases/finegrained.yaml
title: Where global attention goes (its Table 4)
grid:
  network.settings.placement: [1, 2, 3, 4, 5, 6, 7, 8]
published:
  source: >-
    the text of section 4.5.4 of
    "Multi-Branch Deepfake Detection Algorithm Based on Fine-Grained Features"
  figures:
    placement=3: {Deepfakes: {accuracy: 98.67, auc: 99.80}, FaceSwap: {accuracy: 98.55, auc: 99.72}}
