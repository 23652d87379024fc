# Compares train's breaks, coefficients and errors with those of R's segmented, and times segmented.
#
#   Rscript bench/breaks/segmented.R PATH_TO_TRAIN
#
# The times are of the jobs in BenchmarkSegmented, in milliseconds. Without a path it only times.
suppressMessages(library(segmented))
set.seed(1)
train <- commandArgs(TRUE)[1]

simulate <- function(n) {
  x <- seq(0, 1, length = n)
  z <- rnorm(n)
  mean <- 2 * x - 6 * pmax(x - 0.3, 0) + 7 * pmax(x - 0.7, 0)
  y <- mean + rnorm(n, 0, 0.2)
  data.frame(x, z, y, adjusted = y + z, counts = rpois(n, exp(3 + mean)))
}

jobs <- list(
  one_break = list(y = "y", keys = "segments: 2", fit = function(d) segmented(lm(y ~ x, d), ~x, npsi = 1)),
  two_breaks = list(y = "y", keys = "segments: 3", fit = function(d) segmented(lm(y ~ x, d), ~x, npsi = 2)),
  covariate = list(y = "adjusted", keys = "segments: 3, covariates: z", fit = function(d) segmented(lm(adjusted ~ x + z, d), ~x, npsi = 2)),
  counts = list(y = "counts", keys = "segments: 3, loss: poisson", fit = function(d) segmented(glm(counts ~ x, poisson, d), ~x, npsi = 2))
)

if (is.na(train)) {
  for (n in c(100, 1000, 10000)) {
    d <- simulate(n)
    for (name in names(jobs)) {
      seconds <- replicate(if (n < 10000) 5 else 2, system.time(confint(jobs[[name]]$fit(d)))[["elapsed"]])
      cat(sprintf("%s_%d %.0f\n", name, n, 1000 * min(seconds)))
    }
  }
  quit()
}

folder <- tempfile()
dir.create(folder)
series <- lapply(1:10, function(g) cbind(g, simulate(150)))
write.csv(do.call(rbind, series), file.path(folder, "data.csv"), row.names = FALSE)
cat("Over 10 series: the median gap in the breaks, in errors; the median ratio of the errors, and of the intervals' widths;\n")
cat("and how often train's loss is lower or higher.\n")
for (name in names(jobs)) {
  job <- jobs[[name]]
  config <- sprintf("data: {path: data.csv, x: x, y: %s, group_by: g}\nmodel: {type: pwlr, correlation: none, %s}", job$y, job$keys)
  writeLines(config, file.path(folder, "job.yaml"))
  out <- file.path(folder, name)
  system2(train, c(file.path(folder, "job.yaml"), "--out", out), stdout = FALSE, stderr = FALSE)
  text <- paste(readLines(file.path(out, "result.json")), collapse = "")
  member <- function(key, value = "\\[[^\"]*\\]") {
    found <- regmatches(text, gregexpr(sprintf("\"%s\": *%s", key, value), text))[[1]]
    lapply(strsplit(gsub("^.*:|[][ ]", "", found), ","), as.numeric)
  }
  knots <- member("knots")
  break_se <- member("break_se")
  slope_se <- member("slope_se")
  intervals <- member("break_intervals")
  objectives <- member("objective", "[-0-9.e]+")
  z_errors <- member("std_error", "[-0-9.e]+")
  rows <- t(sapply(seq_along(series), function(g) {
    fit <- job$fit(series[[g]])
    theirs <- confint(fit)
    loss <- if (inherits(fit, "glm")) -as.numeric(logLik(fit)) else sum(resid(fit)^2)
    c(
      breaks = max(abs(head(knots[[g]][-1], -1) - fit$psi[, "Est."]) / fit$psi[, "St.Err"]),
      break_se = mean(break_se[[g]] / fit$psi[, "St.Err"]),
      slope_se = mean(slope_se[[g]] / slope(fit)$x[, "St.Err."]),
      z_se = if (name == "covariate") z_errors[[g]] / sqrt(vcov(fit)["z", "z"]) else NA,
      width = sum(intervals[[g]] * c(-1, 1)) / sum(theirs[, 3] - theirs[, 2]),
      excess = objectives[[g]] / loss - 1
    )
  }))
  medians <- apply(rows[, 1:5], 2, median)
  cat(sprintf("%-11s", name), sprintf("%s %.4f", names(medians), medians), "lower", sum(rows[, "excess"] < -1e-7), "higher", sum(rows[, "excess"] > 1e-7), "\n")
}
