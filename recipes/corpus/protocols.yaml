title: The in-domain, cross-dataset and held-out-method protocols, in small
rows:
  Fine-grained, small: {recipe: finegrained-small.yaml}
metrics: [auc, accuracy]
columns:
  FF++ (in-domain):
    manifest: &corpus ${FACETELL_CORPUS}/faces.csv
    include: {source: ffpp}
  DFDC (cross-dataset):
    manifest: *corpus
    include: {source: dfdc}
  GID-DF:
    manifest: *corpus
    include: {source: ffpp, method: ["", Deepfakes]}
    set: {data.exclude: {method: Deepfakes}}
  GID-FF:
    manifest: *corpus
    include: {source: ffpp, method: ["", Face2Face]}
    set: {data.exclude: {method: Face2Face}}
