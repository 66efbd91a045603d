network:
  name: finegrained
  pretrained: false
  settings: {trunk: test_efficientnet, size: 64, width: 16}
  sharpen_blur: true
  start_from: runs/start
data:
  manifest: data/faces.csv
  include: {source: ffpp, method: ["", Deepfakes]}
  exclude: {family: gan}
  resplit: {train: 0.63, val: 0.07, test: 0.3}
  batch:
    - {draw: pairs, count: 4, where: {source: ffpp}}
    - {draw: shuffled, count: 8, unless: {source: dfdc}, real_repeats: 4}
  workers: 4
augment: {chance: 0.9, flip: 0.4, vertical_flip: 0.5, quarter_turn: 0.2, transpose: 0.2, jitter: 0.2, colour: 0.2, grey: 0.1,
  enhance: 0.2, downscale: 0.3, blur: 0.1, sharpen: 0.1, noise: 0.2, h264: 0.1, jpeg: 0.4}
optim: {name: adam, rate: 1.0e-4, trunk_rate: 0.1, weight_decay: 1.0e-4, schedule: constant, warmup_steps: 20, epochs: 50,
  accumulate: 2, clip_norm: 5, average_decay: 0.99}
run: {round_steps: 5000, val_limit: 200, keep: best_accuracy, precision: bf16-mixed}
export: {name: sample}
