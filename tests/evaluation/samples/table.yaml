title: Sample
recipe: recipe.yaml
rows:
  Base: {}
  Short: {set: {optim.steps: 10}}
seeds: [0, 1]
metrics: [auc, accuracy]
columns:
  FF++: {manifest: data/faces.csv, include: {source: ffpp}, per_class: 100}
