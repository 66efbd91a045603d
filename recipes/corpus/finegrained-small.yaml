# The fine-grained network on a small trunk, trained on the corpus's FaceForensics++ in minutes of CPU time.
network:
  name: finegrained
  settings: {trunk: mobilenetv3_large_100.ra_in1k, size: 128, width: 128}

data:
  manifest: ${FACETELL_CORPUS}/faces.csv
  include: {source: ffpp}
  batch:
    - {draw: pairs, count: 8}

augment: {jitter: 0.5, colour: 0.3}

optim: {rate: 1.0e-3, warmup_steps: 20, steps: 500, clip_norm: 5}

run: {out: runs/finegrained-small, round_steps: 250, val_limit: 260}

export: {name: finegrained-small}
