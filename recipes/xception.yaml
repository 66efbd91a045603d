# The Xception baseline, on M2EH's data and schedule.
extends: m2eh-t.yaml
network: {name: xception}
run: {out: runs/xception}
export: {name: xception}
