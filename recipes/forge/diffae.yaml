# phizaz/diffae, MIT. It has no command of its own, so diffae_reconstruct.py calls its Python interface.
# Written from the program's documentation and source; not yet run against the program itself.
method: DiffAE
family: diffusion
folder: ${DIFFAE_HOME}
command: [python, "{recipe_folder}/diffae_reconstruct.py", "{target}", "{out}/fake.png"]
target: {align: ffhq, size: 256}
