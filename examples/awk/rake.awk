# Raking (iterative proportional fitting): awk -f rake.awk targets.csv codes.csv > answer.csv
BEGIN { FS = ","; if (!sweeps) sweeps = 3000 }
NR == FNR { for (t = 1; t <= NF; t++) target[FNR, t - 1] = $t; next }
{ rows = FNR; coordinates = NF; w[FNR] = 1; for (c = 1; c <= NF; c++) code[FNR, c] = $c }
END {
    for (miss = 1; miss > 1e-10 && sweeps-- > 0;) {
        miss = 0
        for (c = 1; c <= coordinates; c++) {
            split("", sum)
            for (i = 1; i <= rows; i++) sum[code[i, c]] += w[i] / rows
            for (t in sum) if ((d = sum[t] - target[c, t]) > miss || -d > miss) miss = d < 0 ? -d : d
            for (i = 1; i <= rows; i++) if (w[i]) w[i] *= target[c, code[i, c]] / sum[code[i, c]]
        }
    }
    # A guess, not a proof: sweeps that end far from the targets are taken for infeasibility.
    if (miss > 0.01) print "infeasible"
    else for (i = 1; i <= rows; i++) printf "%.17g\n", w[i]
}
