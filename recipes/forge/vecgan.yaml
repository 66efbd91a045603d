# yusufdalva/VecGAN, MIT. The paper edits expressions, which is tag 5; attribute 0 adds a smile and 1 removes it.
# Written from the program's documentation and source; not yet run against the program itself.
method: VecGAN
family: gan
folder: ${VECGAN_HOME}
command:
  [python, inference.py, --device, cpu, --config_path, config/model_config.py,
   --checkpoint_path, checkpoints/gen_420000.pt, --input_path, "{target}", --output_path, "{out}",
   --mode, l, --tag, "{tag}", --attribute, "{attribute}", --z, "{z}"]
target: {align: ffhq, size: 256}
choices:
  - {tag: 5, attribute: 0, z: 0.5}
  - {tag: 5, attribute: 0, z: 1.0}
  - {tag: 5, attribute: 1, z: 0.5}
  - {tag: 5, attribute: 1, z: 1.0}
result: "*_out_*.jpg"
