# Rscript peers_of_groups.R poLCA|mice N TABLE.csv RESULT.csv
# poLCA fits N classes from 30 starts. mice pools N copies of each draw, a regression of column 1.
given <- commandArgs(TRUE)
suppressMessages(library(given[1], character.only = TRUE))
count <- as.integer(given[2])
table <- read.csv(given[3])
set.seed(0)

latent_classes <- function() {
  formula <- as.formula(paste0("cbind(", paste(names(table), collapse = ","), ") ~ 1"))
  fit <- poLCA(formula, table, count, nrep = 30, na.rm = FALSE, verbose = FALSE, calc.se = FALSE)
  data.frame(log_likelihood = fit$llik)
}

pooled <- function(rows) {
  rows$draw <- NULL
  copies <- complete(mice(rows, m = count, printFlag = FALSE), "all")
  found <- summary(pool(lapply(copies, lm)), conf.int = TRUE)
  data.frame(term = found$term, estimate = found$estimate, low = found$`2.5 %`, high = found$`97.5 %`)
}

times <- system.time(
  result <- if (given[1] == "poLCA") latent_classes() else do.call(rbind, by(table, table$draw, pooled))
)
write.csv(cbind(result, seconds = times[["user.self"]]), given[4], row.names = FALSE)
