title: The fine-grained paper's module ablation, in small
recipe: finegrained-small.yaml
rows:
  Trunk alone: {set: {network.settings.localisation: false, network.settings.placement: 1}}
  GAM: {set: {network.settings.localisation: false}}
  FLM: {set: {network.settings.fusion: 0, network.settings.placement: 1}}
  FLM + CGFM: {set: {network.settings.placement: 1}}
  FLM + CGFM + GAM: {}
seeds: [0, 1]
columns:
  FF++:
    manifest: &corpus ${FACETELL_CORPUS}/faces.csv
    include: {source: ffpp}
  DFDC:
    manifest: *corpus
    include: {source: dfdc}
