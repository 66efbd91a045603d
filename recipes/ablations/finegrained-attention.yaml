extends: bases/finegrained.yaml
title: Attention modules in the second branch (its Table 5)
rows:
  No attention:
    set: {network.settings: {placement: 1}}
  SE:
    set: {network.settings: {attention: se}}
  ECA:
    set: {network.settings: {attention: eca}}
  BAM:
    set: {network.settings: {attention: bam}}
  CBAM:
    set: {network.settings: {attention: cbam}}
  CA:
    set: {network.settings: {attention: ca}}
  GAM: {}
published:
  source: >-
    the text of section 4.5.4 of
    "Multi-Branch Deepfake Detection Algorithm Based on Fine-Grained Features"
  figures:
    GAM: {Deepfakes: {accuracy: 98.67, auc: 99.80}, FaceSwap: {accuracy: 98.55, auc: 99.72}}
