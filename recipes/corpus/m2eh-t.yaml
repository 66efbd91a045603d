# M2EH-T on the corpus's FaceForensics++. Separate stems keep their ImageNet weights, which a short run needs.
network:
  name: m2eh-t
  settings: {stems: separate}

data:
  manifest: ${FACETELL_CORPUS}/faces.csv
  include: {source: ffpp}
  batch:
    - {draw: pairs, count: 16}

augment: {jitter: 0.5, colour: 0.3, downscale: 0.2, jpeg: 0.3}

optim: {name: adam, rate: 1.0e-4, weight_decay: 1.0e-4, warmup_steps: 20, steps: 1500, clip_norm: 5}

run: {out: runs/corpus-m2eh-t, val_limit: 260}

export: {name: m2eh-t-corpus}
