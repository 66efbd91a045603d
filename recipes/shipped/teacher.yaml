# The teacher of the shipped detector: CLIP ViT-L/14 with adapters.
extends: detector.yaml

network:
  settings:
    trunk: vit_large_patch14_clip_quickgelu_224.openai
    depth: 20
    rank: 16
    encoder_size: 224
    detail_trunk: null

data:
  workers: 5
  batch:
    - {draw: pairs, count: 7, where: {source: dfdc}}
    - {draw: pairs, count: 5, where: {source: [ffpp, ffpp_frames]}}
    - {draw: pairs, count: 3, where: {source: [lipforcing_study, stabledub, inswapper_ffhq]}}
    - {draw: blends, count: 3, regions: [face, face, face, mouth, eyes], source_exponent: 0.5, unless: {source: reconstructions}}
    - {draw: grafts, count: 4, regions: [whole, face, face, mouth], where: {source: reconstructions}}
    - {draw: reals, count: 10, source_exponent: 0.7, unless: {source: [dfdc, ffpp_frames, reconstructions]}}
    - {draw: fakes, count: 4, source_exponent: 0.5, where: {family: diffusion}, unless: {source: reconstructions}}
    - {draw: fakes, count: 2, where: {family: gan}}
    - {draw: fakes, count: 2, source_exponent: 0.5, where: {family: animation}}
    - {draw: fakes, count: 2, source_exponent: 0.5, where: {source: [rwfs, dreamid, ciplab_photoshop]}}

optim: {rate: 4.0e-4, warmup_steps: 40, steps: 1000}

distillation: null

run: {out: runs/shipped-teacher, round_steps: 1000}

export: {enabled: false}
