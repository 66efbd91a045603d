# The fine-grained network at full width on the corpus's FaceForensics++, with EfficientNet-B0 as its backbone.
network:
  name: finegrained
  sharpen_blur: true
  settings: {trunk: efficientnet_b0.ra_in1k, size: 224}

data:
  manifest: ${FACETELL_CORPUS}/faces.csv
  include: {source: ffpp}
  batch:
    - {draw: pairs, count: 16}

augment: {jitter: 0.5, colour: 0.3, downscale: 0.2, jpeg: 0.3}

optim: {rate: 1.0e-3, trunk_rate: 0.5, warmup_steps: 20, steps: 1500, clip_norm: 5}

run: {out: runs/corpus-finegrained, val_limit: 260}

export: {name: finegrained-corpus}
