# Seconds for GDINA's fit, standard errors, M2 and PVAF, each the minimum of three runs.
# The arguments are a data directory and a model's name.
arguments <- commandArgs(TRUE)
read_matrix <- function(name) as.matrix(read.csv(file.path(arguments[1], name))[, -1])
answers <- read_matrix("responses.csv")
q <- read_matrix("qmatrix.csv")
measure_seconds <- function(run) min(replicate(3, system.time(run())[["elapsed"]]))
fit_model <- function() GDINA::GDINA(answers, q, model = arguments[2], verbose = 0)
fit <- fit_model()
cat(
  measure_seconds(fit_model),
  measure_seconds(function() coef(fit, withSE = TRUE, SE.type = 3)),
  measure_seconds(function() GDINA::modelfit(fit)),
  measure_seconds(function() GDINA::Qval(fit, iter = "none", eps = 0.95))
)
