# The first paper's protocol for one trait, in BGLR: 55 Gaussian and 55 ordinal fits at the default chain
# length. Usage: Rscript protocol.R FOLDER, which holds markers.csv and lines.csv (y, fold). Writes each line's
# test score by model R to scores.csv, and the seconds taken to seconds.txt.
library(BGLR)
folder <- commandArgs(trailingOnly = TRUE)[1]
markers <- as.matrix(read.csv(file.path(folder, "markers.csv"), row.names = 1))
lines <- read.csv(file.path(folder, "lines.csv"))
set.seed(1)

start <- Sys.time()
p <- colMeans(markers) / 2
K <- tcrossprod(scale(markers, scale = FALSE)) / (2 * sum(p * (1 - p)))
fit <- function(response, rows, hidden, ...) {
  BGLR(replace(response[rows], hidden, NA), ETA = list(list(K = K[rows, rows], model = "RKHS")),
       verbose = FALSE, saveAt = tempfile(), ...)
}
scores <- numeric(nrow(lines))
for (fold in unique(lines$fold)) {
  test <- lines$fold == fold
  top <- factor(lines$y > quantile(lines$y[!test], 0.8))
  inner <- sample(rep_len(1:10, sum(!test)))
  for (part in 1:10) {
    fit(lines$y, which(!test), inner == part)
    fit(top, which(!test), inner == part, response_type = "ordinal")
  }
  scores[test] <- fit(lines$y, seq_along(test), test)$yHat[test]
  fit(top, seq_along(test), test, response_type = "ordinal")
}
writeLines(format(as.numeric(Sys.time() - start, units = "secs")), file.path(folder, "seconds.txt"))
write.csv(scores, file.path(folder, "scores.csv"), row.names = FALSE)
