# The reference values that tests/test_references.py compares against, so that the tests need no R.
# Run from the repository's root, with BGLR and rrBLUP installed:  Rscript tests/references/make.R
library(BGLR)
library(rrBLUP)
set.seed(1)

read_table <- function(path) as.matrix(read.csv(path, row.names = 1))
markers <- read_table("data/wheat599/markers.csv.gz")
phenotypes <- read_table("data/wheat599/phenotypes.csv")
K <- A.mat(markers - 1, min.MAF = 0)
y <- phenotypes[, "GY_E1"]
hidden <- replace(y, 501:599, NA)
chain <- function(response, ...) {
  BGLR(response, ETA = list(list(K = K, model = "RKHS")), nIter = 105000, burnIn = 5000,
       verbose = FALSE, saveAt = tempfile(), ...)
}

reml <- mixed.solve(hidden, K = K)
# Two environments as repeated records of the same lines, with a fixed effect for the second.
repeated <- mixed.solve(c(phenotypes[, "GY_E2"], phenotypes[1:300, "GY_E4"] + 1), K = K,
                        Z = diag(599)[c(1:599, 1:300), ], X = cbind(1, rep(0:1, c(599, 300))))
gaussian <- chain(hidden)
# No label is hidden here: with NA labels, BGLR 1.1.4's ordinal probabilities are miscalibrated.
ordinal <- chain(factor(y > quantile(y, 0.8)), response_type = "ordinal")

save_table <- function(table, name) write.csv(signif(table, 8), file.path("tests/references", name))
save_table(data.frame(
  kinship_to_first = K[, 1], reml = c(reml$beta) + c(reml$u), repeated_u = c(repeated$u),
  bayes = gaussian$yHat, bayes_sd = gaussian$SD.yHat, ordinal = ordinal$probs[, 2], row.names = rownames(markers)
), "lines.csv")
save_table(data.frame(
  genetic = c(reml$Vu, repeated$Vu, gaussian$ETA[[1]]$varU, ordinal$ETA[[1]]$varU),
  residual = c(reml$Ve, repeated$Ve, gaussian$varE, 1), row.names = c("reml", "repeated", "bayes", "ordinal")
), "variances.csv")
writeLines(c(R.version.string, paste("BGLR", packageVersion("BGLR")), paste("rrBLUP", packageVersion("rrBLUP"))),
           "tests/references/versions.txt")
