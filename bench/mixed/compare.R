# Times train beside lme4 and glmmTMB on the data sets that lme4 ships, and on a million generated rows.
#
#   Rscript bench/mixed/compare.R PATH_TO_TRAIN [PATTERN]
#
# Each side reads a CSV file, fits by maximum likelihood, finds standard errors, each level's deviation with its
# error and an interval for every parameter, and writes the fitted values. train is timed as a whole process,
# which also draws its report and gives each row a band. R is timed with its packages loaded, and each time
# is the least of a few runs, or of one that takes seconds.
# Profile intervals are by glmmTMB's quickest method, uniroot; lme4's take far longer.
suppressWarnings(suppressMessages({
  library(lme4)
  library(glmmTMB)
}))
arguments <- commandArgs(TRUE)
train <- normalizePath(arguments[1])
pattern <- if (is.na(arguments[2])) "" else arguments[2]
setwd(tempdir())

million <- function() {
  set.seed(1)
  level <- sample(1e5, 1e6, replace = TRUE)
  x <- round(rnorm(1e6), 4)
  data.frame(level, x, y = round(1 + 2 * x + rnorm(1e5, 0, 0.5)[level] + rnorm(1e6), 4))
}

case <- function(data, formula, y, model, params, family = "gaussian", factors = NULL, large = FALSE, peers = c("lme4", "glmmTMB")) as.list(environment())
cases <- list(
  slopes = case(function() sleepstudy, Reaction ~ Days + (1 | Subject) + (0 + Days | Subject),
    "Reaction", "predict: a + b*Days", "a: {start: 200, random: Subject}, b: {start: 0, random: Subject}"),
  correlated_slopes = case(function() sleepstudy, Reaction ~ Days + (Days | Subject),
    "Reaction", "predict: a + b*Days, correlated: true", "a: {start: 200, random: Subject}, b: {start: 0, random: Subject}"),
  crossed = case(function() Penicillin, diameter ~ (1 | plate) + (1 | sample),
    "diameter", "predict: a", "a: {start: 0, random: [plate, sample]}"),
  no_spread = case(function() Dyestuff2, Yield ~ (1 | Batch), "Yield", "predict: a", "a: {start: 0, random: Batch}"),
  binomial = case(function() cbpp, cbind(incidence, size - incidence) ~ 0 + period + (1 | herd),
    "incidence", "predict: sigmoid(a + u), loss: binomial(size)", "a: {start: 0, per: period}, u: {start: 0, fixed: true, random: herd}",
    family = "binomial", factors = "period"),
  nested_counts = case(function() grouseticks, TICKS ~ 0 + YEAR + cHEIGHT + (1 | BROOD) + (1 | INDEX) + (1 | LOCATION),
    "TICKS", "predict: exp(a + b*cHEIGHT + u), loss: poisson", "a: {start: 0, per: YEAR}, b: 0, u: {start: 0, fixed: true, random: [BROOD, INDEX, LOCATION]}",
    family = "poisson", factors = "YEAR"),
  large_crossed = case(function() InstEval[c("s", "d", "service", "y")], y ~ service + (1 | s) + (1 | d),
    "y", "predict: a + b*service", "a: {start: 3, random: [s, d]}, b: 0", large = TRUE),
  # lme4 takes minutes over these deviations' errors.
  million = case(million, y ~ x + (1 | level), "y", "predict: a + b*x", "a: {start: 0, random: level}, b: 0", large = TRUE, peers = NULL)
)

peers <- list(
  lme4 = list(methods = c(wald = "Wald"), fit = function(c, rows) {
    if (c$family == "gaussian") lmer(c$formula, rows, REML = FALSE) else glmer(c$formula, rows, c$family)
  }),
  glmmTMB = list(methods = c(wald = "wald", profile = "uniroot"), fit = function(c, rows) glmmTMB(c$formula, rows, c$family))
)

run_peer <- function(peer, c, intervals) {
  rows <- read.csv("rows.csv")
  rows[c$factors] <- lapply(rows[c$factors], factor)
  alone <- timed(1, function() peer$fit(c, rows))
  fit <- alone$value
  confint(fit, method = peer$methods[[intervals]])
  ranef(fit, condVar = TRUE)
  write.csv(cbind(rows, fit = fitted(fit)), "fitted.csv")
  alone
}

run_train <- function(c, intervals) {
  writeLines(sprintf("{data: {path: rows.csv, y: %s}, model: {type: custom, %s, intervals: %s}, params: {%s}}", c$y, c$model, intervals, c$params), "fit.yaml")
  stopifnot(system2(train, "fit.yaml --out results --quiet", stderr = FALSE) == 0)
}

train_log_likelihood <- function() {
  line <- grep('"log_likelihood"', readLines("results/result.json"), value = TRUE, fixed = TRUE)[1]
  as.numeric(sub(".*: *([^,]*),?", "\\1", line))
}

timed <- function(runs, run) {
  seconds <- Inf
  for (i in seq_len(runs)) {
    began <- Sys.time()
    value <- suppressWarnings(suppressMessages(run()))
    seconds <- min(seconds, as.numeric(Sys.time() - began, units = "secs"))
  }
  list(seconds = seconds, value = value)
}

cat("| Case | Intervals | train, s | lme4, s; its fit alone | glmmTMB, s; its fit alone | Largest difference in log likelihood |\n|---|---|---|---|---|---|\n")
for (name in grep(pattern, names(cases), value = TRUE)) {
  c <- cases[[name]]
  write.csv(c$data(), "rows.csv", row.names = FALSE, quote = FALSE)
  for (intervals in c("wald", if (!c$large) "profile")) {
    ours <- timed(if (c$large) 2 else 5, function() run_train(c, intervals))
    able <- Filter(function(peer) intervals %in% names(peer$methods), peers[c$peers])
    theirs <- lapply(able, function(peer) timed(if (c$large || intervals == "profile") 1 else 2, function() run_peer(peer, c, intervals)))
    cells <- sapply(theirs[names(peers)], function(t) if (is.null(t)) "" else sprintf("%.3g (%.1f×); %.3g", t$seconds, t$seconds / ours$seconds, t$value$seconds))
    difference <- vapply(theirs, function(t) abs(as.numeric(logLik(t$value$value)) - train_log_likelihood()), 0)
    cat(sprintf("| %s | %s | %.3g | %s | %s | %s |\n", name, intervals, ours$seconds, cells[1], cells[2], if (length(theirs)) sprintf("%.0e", max(difference)) else ""))
  }
}
