#!/bin/bash
# Kaldi's side of a whole experiment on telephone speech: two jobs, with Gaussian selection.
# usage: kaldi_experiment.sh gmm-map|ivector BAND_DIR   (in an empty folder; writes *.scores)
set -euo pipefail
system=$1 band=$2
both() { "$@" 1 & local first=$!; "$@" 2; wait $first; }
halve() { awk -v name="$1" '{print > name "." NR % 2 + 1}' "$1"; }

features() { # NAME JOB
  if [ "$system" = ivector ]; then
    compute-mfcc-feats --sample-frequency=8000 --low-freq=20 --high-freq=-300 --num-ceps=20 "scp:$1.$2" "ark:$1.raw.$2"
    cepstra="ark:$1.raw.$2"
  else # the VQ-MAP paper's 36 features, in the band that suits this data
    compute-mfcc-feats --sample-frequency=8000 --low-freq=150 --high-freq=-100 --num-mel-bins=22 "scp:$1.$2" "ark:$1.raw.$2"
    cepstra="ark:select-feats 1-12 ark:$1.raw.$2 ark:- |"
  fi
  add-deltas "$cepstra" ark:- |
    select-voiced-frames ark:- "ark,s,cs:compute-vad --vad-energy-threshold=5.5 --vad-energy-mean-scale=0.5 ark:$1.raw.$2 ark:- |" ark:- |
    apply-cmvn-sliding --center=true --norm-vars=true --cmn-window=1000000 ark:- "ark,scp:$1.ark.$2,$1.scp.$2"
}
choose() { gmm-gselect --n=20 ubm "ark:sample.$1" "ark:chosen.$1"; }
accumulate() { gmm-global-acc-stats "--gselect=ark,s,cs:chosen.$1" ubm "ark:sample.$1" "acc.$1"; }
background() { # of 500,000 frames: eight dense iterations on a fifth, then six with selection
  for job in 1 2; do subsample-feats --n=5 "ark:train.ark.$job" "ark:sample.$job"; done
  gmm-global-init-from-feats --num-threads=2 --num-gauss=512 --num-gauss-init=256 \
    --num-iters=8 --num-frames=100000 "ark:cat sample.1 sample.2 |" ubm
  both choose
  for _ in 1 2 3 4 5 6; do
    both accumulate
    gmm-global-sum-accs - acc.1 acc.2 | gmm-global-est --remove-low-count-gaussians=false ubm - ubm
  done
}

awk -F, -v band="$band" 'NR > 1 {print $2 "-" $3, band "/" $1}' "$band/train.csv" | sort > train
halve train; both features train; background
cut -d' ' -f2,3 "$band/long.txt" > pairs
tr ' ' '\n' < pairs | sort -u | awk -v band="$band" '{print $1, band "/" $1}' > eval

if [ "$system" = gmm-map ]; then
  echo $SECONDS > trained
  halve eval; both features eval; sort eval.scp.[12] > eval.scp
  best() { gmm-gselect --n=5 ubm "scp:eval.scp.$1" "ark,scp:best.$1,best.scp.$1"; }
  both best; sort best.scp.[12] > best.scp
  likelihoods() { gmm-global-get-frame-likes --average=true --gselect=scp:best.scp "$1" "$2" ark,t:-; }
  likelihoods ubm scp:eval.scp > background
  # gmm-global-est has no prior, so the relevance factor comes in as 16 frames at each mean.
  cut -d' ' -f1 pairs | sort -u > enrolled; halve enrolled
  score() {
    while read -r name; do
      gmm-global-acc-stats --update-flags=m ubm "scp:grep '^$name ' eval.scp |" "acc.$1"
      gmm-global-sum-accs - "acc.$1" prior | gmm-global-est --update-flags=m --min-gaussian-weight=0 ubm - "speaker.$1"
      awk -v name="$name" 'NR == FNR {if ($1 == name) wanted[$2]; next} $1 in wanted' pairs eval.scp > "tests.$1"
      likelihoods "speaker.$1" "scp:tests.$1" |
        awk -v name="$name" 'NR == FNR {ubm[$1] = $2; next} {print name, $1, $2 - ubm[$1]}' background -
    done < "enrolled.$1" > "part.$1"
  }
  gmm-global-copy --binary=false ubm - | awk '
    /<MEANS_INVVARS>/ {part = 1; k = 0; next} /<INV_VARS>/ {part = 2; k = 0; next} /<\/DiagGMM>/ {part = 0}
    part {k++; for (d = 1; d <= 36; d++) if (part == 1) mean[k, d] = 16 * $d; else mean[k, d] /= $d}
    END {printf "<GMMACCS> <VECSIZE> 36 <NUMCOMPONENTS> 512 <FLAGS> 5 <OCCUPANCY> ["
      for (k = 1; k <= 512; k++) printf " 16"; print " ] <MEANACCS> ["
      for (k = 1; k <= 512; k++) {for (d = 1; d <= 36; d++) printf " %s", mean[k, d]; print ""}
      print "] <DIAGVARACCS> [ ] </GMMACCS>"}' > prior
  both score; cat part.[12] > map.scores
  exit
fi

cut_up() { # into pieces of about 1,500 frames
  feat-to-len "scp:train.scp.$1" ark,t:- | paste -d' ' - "train.scp.$1" | awk '{n = int($2 / 1500); if (n < 1) n = 1
    for (i = 0; i < n; i++) printf "%s-%02d %s[%d:%d]\n", $1, i, $(NF), i * $2 / n, (i + 1) * $2 / n - 1}' | copy-feats scp:- "ark:pieces.ark.$1"
}
posteriors() { gmm-global-get-post --n=20 --min-post=0.025 ubm "ark:$1.ark.$2" "ark:$1.post.$2"; }
factor_statistics() { ivector-extractor-acc-stats extractor "ark:pieces.ark.$1" "ark:pieces.post.$1" "acc.$1"; }
extract() { ivector-extract extractor "ark:$1.ark.$2" "ark:$1.post.$2" "ark,t:$1.vectors.$2"; }
normalised() { cat "$1".vectors.[12] | ivector-subtract-global-mean mean ark:- ark:- | ivector-normalize-length ark:- "ark:$1.final"; }
both cut_up; both posteriors pieces
gmm-global-to-fgmm ubm - | ivector-extractor-init --ivector-dim=200 --use-weights=false - extractor
for _ in 1 2 3 4 5; do
  both factor_statistics
  ivector-extractor-sum-accs acc.1 acc.2 - | ivector-extractor-est --num-threads=2 extractor - extractor
done
both extract pieces; cat pieces.vectors.[12] | ivector-mean ark:- mean; normalised pieces
cut -d' ' -f1 pieces.vectors.[12] | awk -F- '{of[$1] = of[$1] " " $0} END {for (who in of) print who of[who]}' | sort > spk2utt
ivector-compute-plda ark:spk2utt ark:pieces.final plda
echo $SECONDS > trained
halve eval; both features eval; both posteriors eval; both extract eval; normalised eval
ivector-compute-dot-products pairs ark:eval.final ark:eval.final cosine.scores
ivector-plda-scoring plda ark:eval.final ark:eval.final pairs plda.scores
