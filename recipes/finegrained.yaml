# The fine-grained network on Deepfakes, split 7:3 with validation taken from the 7.
# First: facetell prepare FaceForensics++ --preset finegrained --out data/finegrained/ffpp
# The paper gives AdamW, the crop and the filter. The rates, batch and length are facetell's choice.
network:
  name: finegrained
  sharpen_blur: true

data:
  manifest: data/finegrained/ffpp
  include: {source: ffpp, method: ["", Deepfakes]}
  resplit: {train: 0.63, val: 0.07, test: 0.3}
  batch:
    - {draw: shuffled, count: 16}
  workers: 4

optim: {name: adamw, rate: 1.0e-3, trunk_rate: 0.1, weight_decay: 0.01, schedule: cosine, epochs: 20}

run: {out: runs/finegrained, round_steps: 2400, val_limit: 5000}

export: {name: finegrained}
