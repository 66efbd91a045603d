# M2EH-S: the same training as M2EH-T, with deeper branches.
extends: m2eh-t.yaml
network: {name: m2eh-s}
run: {out: runs/m2eh-s}
export: {name: m2eh-s}
