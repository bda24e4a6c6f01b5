#!/usr/bin/env bash
# Rebuilds the bundled model as WORK/default.safetensors, and the zero-shot test's as WORK/withheld/.
# docs/model-card.md lists the data.
# Usage: build.sh DATA WORK, where DATA holds train/SURVEY/ and textures/solar-roofs/.
set -euo pipefail
here="$(cd "$(dirname "$0")" && pwd)"
surveys="$(realpath "$1")/train"
textures=(--textures "$(realpath "$1")/textures/solar-roofs")
outlines=(--outlines "$here/outlines")
train=(torchrun --nproc-per-node 2 -m cityseg_cli train)
mkdir -p "$2" && cd "$2"

cityseg preprocess "$surveys"/fr-ign-{0299,0382,0484,0623,0689,0726,0931,corsica}* --dataset ign -o real
cityseg preprocess "$surveys"/fr-ign-0770* --dataset ign-complete -o real
cityseg preprocess "$surveys"/fr-ign-{0792,0870}* --dataset ign-buildings -o real
cityseg preprocess "$surveys"/nl-* --dataset ahn -o real
cityseg preprocess "$surveys"/nz-* --dataset asprs -o real
cityseg preprocess "$surveys"/us-autzen --dataset autzen -o real
cityseg preprocess "$surveys"/us-kentucky-suburb --dataset ground-only -o real
cityseg relabel real/autzen "${outlines[@]}" --absent "solar panel" -o lidar
cityseg relabel real/{ign,ign-complete,ign-buildings,ahn,asprs,ground-only} "${outlines[@]}" -o lidar

cityseg simulate -o towns1 --tiles 170 --seed 1 "${textures[@]}"
seed=10
for place in resort sports campus commercial industrial; do
  cityseg simulate -o towns1 --tiles 14 --seed $((seed += 1)) --place $place --sensor photogrammetry "${textures[@]}"
done
cityseg preprocess towns1 --dataset simulated -o simulated

"${train[@]}" simulated lidar --stage 1 --config "$here/round1.yaml" --steps 100 -o round1
"${train[@]}" simulated lidar --stage 2 --minutes 24 -o round1

cityseg preprocess "$surveys"/{tz-zanzibar,pe-ohuay} --dataset unlabelled -o drone
teaching=(--view "roof,tree,grass,road,bare soil,car" "${outlines[@]}")
teaching+=(--absent "solar panel,swimming pool,sports field,parking lot,bridge,water")
cityseg relabel drone --model round1 "${teaching[@]}" -o taught

small=(-o towns2 --size 96 "${textures[@]}")
cityseg simulate "${small[@]}" --tiles 130 --seed 2 --sensor photogrammetry
cityseg simulate "${small[@]}" --tiles 80 --seed 3 --sensor lidar
cityseg simulate "${small[@]}" --tiles 40 --seed 4 --sensor photogrammetry
seed=20
for place in centre resort sports campus; do
  cityseg simulate "${small[@]}" --tiles 22 --seed $((seed += 1)) --place $place --sensor photogrammetry
done
cityseg preprocess towns2 --dataset simulated -o simulated

"${train[@]}" simulated lidar taught --stage 2 --init round1 --config "$here/round2.yaml" --minutes 15 -o round2

small=(-o towns3 --size 96 "${textures[@]}")
cityseg simulate "${small[@]}" --tiles 150 --seed 5 --sensor photogrammetry
cityseg simulate "${small[@]}" --tiles 50 --seed 6 --sensor lidar
seed=30
for place in centre resort sports campus commercial; do
  cityseg simulate "${small[@]}" --tiles 18 --seed $((seed += 1)) --place $place --sensor photogrammetry
done
cityseg preprocess towns3 --dataset simulated -o newest

"${train[@]}" simulated newest lidar taught --stage 2 --init round2 --config "$here/round3.yaml" --minutes 51 -o round3

cityseg relabel drone --model round3 "${teaching[@]}" -o retaught
small=(-o towns4 --size 96 "${textures[@]}")
cityseg simulate "${small[@]}" --tiles 220 --seed 7 --sensor photogrammetry
cityseg simulate "${small[@]}" --tiles 60 --seed 8 --sensor lidar
seed=40
for place in centre resort sports campus village commercial; do
  cityseg simulate "${small[@]}" --tiles 20 --seed $((seed += 1)) --place $place --sensor photogrammetry
done
cityseg preprocess towns4 --dataset simulated -o latest

"${train[@]}" latest lidar --stage 1 --config "$here/withheld.yaml" --steps 60 -o withheld
"${train[@]}" latest lidar --stage 2 --steps 1800 -o withheld
# A store that is named twice gets twice the crops.
"${train[@]}" latest latest newest lidar retaught --stage 2 --init round3 --config "$here/round4.yaml" --steps 1700 -o round4

small=(-o towns5 --size 96 "${textures[@]}")
cityseg simulate "${small[@]}" --tiles 45 --seed 51 --place sports --sensor photogrammetry
cityseg simulate "${small[@]}" --tiles 40 --seed 9 --sensor lidar
seed=51
for place in centre resort campus commercial; do
  cityseg simulate "${small[@]}" --tiles 20 --seed $((seed += 1)) --place $place --sensor photogrammetry
done
cityseg preprocess towns5 --dataset simulated -o latest

"${train[@]}" latest{,,} newest lidar retaught --stage 2 --init round4 --config "$here/round5.yaml" --steps 2000 -o round5

small=(-o towns6 --size 96 "${textures[@]}" --sensor lidar)
cityseg simulate "${small[@]}" --tiles 30 --seed 61 --place terraces
cityseg simulate "${small[@]}" --tiles 25 --seed 62 --place suburb
cityseg simulate "${small[@]}" --tiles 15 --seed 63 --place village
cityseg preprocess towns6 --dataset simulated -o gardens

"${train[@]}" latest{,,,} gardens lidar retaught --stage 2 --init round5 --config "$here/round6.yaml" --steps 5300 -o round6
python "$here/blend.py" round4 round6 0.333 1.15 default.safetensors
