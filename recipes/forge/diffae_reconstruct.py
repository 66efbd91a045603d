"""Reconstructs one aligned 256 px face with DiffAE. Runs in DiffAE's folder and environment."""

import sys

import torch
from PIL import Image
from torchvision.transforms import functional

sys.path.insert(0, ".")
from templates import LitModel, ffhq256_autoenc

device = "cuda" if torch.cuda.is_available() else "cpu"
model = LitModel(ffhq256_autoenc())
model.load_state_dict(torch.load("checkpoints/ffhq256_autoenc/last.ckpt", "cpu")["state_dict"], strict=False)
model.ema_model.eval().to(device)
face = functional.to_tensor(Image.open(sys.argv[1]))[None].to(device) * 2 - 1
with torch.no_grad():
    meaning = model.encode(face)
    rebuilt = model.render(model.encode_stochastic(face, meaning, T=250), meaning, T=20)
functional.to_pil_image(rebuilt[0].clamp(0, 1).cpu()).save(sys.argv[2])
