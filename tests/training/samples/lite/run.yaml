format: 1
facetell: 0.1.0
commit: 4d0da898a6fb
manifest_sha256: ee9eab799c4797d03bcf7200d9202b17d1bd7904218d202f457326ad2334e2df
recipe:
  network:
    name: m2eh-lite
    pretrained: false
    settings:
      trunks:
      - narrow_resnet
      size: 64
      branch_features: 8
      fusion_width: 512
      pyramid_levels: 1
    sharpen_blur: false
    start_from: null
    teacher: null
    teacher_weight: 0.5
    teacher_temperature: 2.0
  data:
    manifest: data/manifest.csv
    include: {}
    exclude: {}
    resplit: {}
    crop: null
    window: null
    batch:
    - draw: pairs
      count: 4
      where: {}
      unless: {}
      real_repeats: 1
    workers: 0
  augment:
    chance: 1.0
    flip: 0.5
    vertical_flip: 0.0
    quarter_turn: 0.0
    transpose: 0.0
    jitter: 0.0
    colour: 0.5
    grey: 0.0
    enhance: 0.0
    retouch: 0.0
    erase: 0.0
    downscale: 0.0
    blur: 0.0
    sharpen: 0.0
    noise: 0.0
    h264: 0.0
    webp: 0.0
    jpeg: 0.0
  optim:
    name: adamw
    rate: 0.01
    trunk_rate: 1.0
    frozen: []
    weight_decay: 0.01
    label_smoothing: 0.0
    ranking: 0.0
    schedule: cosine
    warmup_steps: 0
    steps: 2
    epochs: null
    accumulate: 1
    clip_norm: null
    average_decay: null
  run:
    out: lite
    seed: 0
    round_steps: 20
    val_limit: 2000
    keep: last
    accelerator: cpu
    devices: 1
    machines: 1
    precision: 32-true
    compile: false
    cuda_graphs: false
  export:
    name: lite
    terms: Set by whoever trained this bundle, and by the terms of its training data.
    credits: {}
    trainable: false
    mirror: false
    half: true
    false_alarms: 0.015
    misses: 0.05
    limits:
      min_width: 40.0
      min_confidence: 0.9
      max_turn: 0.5
      min_sharpness: 0.08
