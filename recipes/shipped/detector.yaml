# The shipped detector, for a GPU. docs/detector.md lists the commands that come before and after this recipe.
network:
  name: adapted
  settings:
    depth: 10
    rank: 64
    encoder_size: 144
    drop_path_rate: 0.1
    detail_trunk: tf_efficientnet_b0.ns_jft_in1k
    detail_weight: 0.5

data:
  manifest: data/reconstructions/faces.csv
  # The crops are stored as JPEG. Compressing scanned faces likewise steadies their scores.
  crop: {size: 224, scale: 0.9, jpeg: 90}
  workers: 7
  batch:
    - {draw: pairs, count: 15, where: {source: dfdc}}
    - {draw: pairs, count: 10, where: {source: [ffpp, ffpp_frames]}}
    - {draw: pairs, count: 5, where: {source: [lipforcing_study, stabledub, inswapper_ffhq]}}
    - {draw: blends, count: 7, regions: [face, face, face, mouth, eyes], source_exponent: 0.5, unless: {source: reconstructions}}
    - {draw: grafts, count: 7, regions: [whole, face, face, mouth], where: {source: reconstructions}}
    - {draw: reals, count: 20, source_exponent: 0.7, unless: {source: [dfdc, ffpp_frames, reconstructions]}}
    - {draw: fakes, count: 8, source_exponent: 0.5, where: {family: diffusion}, unless: {source: reconstructions}}
    - {draw: fakes, count: 4, where: {family: gan}}
    - {draw: fakes, count: 4, source_exponent: 0.5, where: {family: animation}}
    - {draw: fakes, count: 4, source_exponent: 0.5, where: {source: [rwfs, dreamid, ciplab_photoshop]}}

augment:
  jitter: 0.8
  colour: 0.6
  grey: 0.05
  retouch: 0.08
  erase: 0.1
  blur: 0.08
  downscale: 0.3
  sharpen: 0.1
  low_light: 0.06
  grain: 0.08
  noise: 0.04
  h264: 0.15
  webp: 0.08
  jpeg: 0.45
  heavy_compression: 0.05

optim:
  rate: 9.0e-4
  trunk_rate: 0.6
  weight_decay: 0.05
  label_smoothing: 0.04
  mask_weight: 0.5
  warmup_steps: 60
  steps: 3200
  clip_norm: 5

distillation: {teacher: runs/shipped-teacher, logit_weight: 0.25, feature_weight: 4}

run: {out: runs/shipped, round_steps: 800, val_limit: 600}

export:
  name: facetell-clip
  terms: The weights are for non-commercial research use only.
  trainable: false
  quantize: true
  early_exit: [-1.25, 3.5]
  framing_scales: []
  credits:
    apps_nano_banana: Nano Banana (ayush-that; Yander-Labs; muset-ai)
    boredhumans_gan: boredhumans.com; StyleGAN family by its looks (model-labelled)
    celebahq: CelebA-HQ (Liu et al. 2015; Karras et al. 2018)
    ciplab_photoshop: Photos and Photoshop composites (Yonsei CIPLAB)
    dfdc: Deepfake Detection Challenge (Dolhansky et al. 2020, Facebook)
    dreamid: DreamID (Ye et al. 2025)
    ffhq_stylegan2_png: StyleGAN2 (Karras et al., NVIDIA)
    ffhq_tpdne_1024: FFHQ and StyleGAN2 (Karras et al., NVIDIA)
    ffpp: FaceForensics++ (Rössler et al. 2019)
    ffpp_frames: FaceForensics++ (Rössler et al. 2019), further frames
    float: FLOAT (Ki et al.)
    gallery_nano_banana_pro: Nano Banana Pro (songguoxs's gallery and its contributors)
    generated_photos_512: generated.photos by its looks (model-labelled)
    hardfakevsreal: Unsplash photos and StyleGAN2 (Kaggle, hamzaboulahia)
    hunyuanportrait: HunyuanPortrait (Xu et al. 2025)
    inswapper_ffhq: InSwapper on FFHQ (MaxMassi; KAdenrele)
    kaggle_flux: Flux (Kaggle, shahzaibshazoo)
    lfw: Labeled Faces in the Wild (Huang et al. 2007)
    lipforcing_study: Lip Forcing (KAIST)
    mebeauty: MEBeauty (Lebedeva, Guo and Ying 2021)
    midjourney_countries: Midjourney (A. Kashcha)
    nba_headshots: Players' headshots (NBA)
    omi_stylegan2: One Million Impressions (Peterson et al. 2022)
    omnihuman: OmniHuman 1 and 1.5 (ByteDance)
    reconstructions: Real faces of the other sources, and their round trips through Stability AI's sd-vae-ft-mse
    rwfs: Swaps from public web sites, and CelebA (Ren et al., arXiv 2502.10920)
    scut_fbp_asian: SCUT-FBP5500 (Liang et al. 2018)
    sdfd_sd21: SDFD, Stable Diffusion 2.1 (Baltsou et al. 2024)
    sfhq_t2i_tiles: SFHQ-T2I, SDXL and Flux (D. Beniaguev)
    stabledub: StableDub (its authors)
    unsplash_men: Unsplash photographers
    utkface_adults: UTKFace (Zhang, Song and Qi 2017)
