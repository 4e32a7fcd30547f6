# Times bnlearn on the CSV files in a folder. Prints a job's name and its best seconds on each line.
suppressMessages(library(bnlearn))
folder <- commandArgs(trailingOnly = TRUE)[1]
load <- function(name) read.csv(file.path(folder, paste0(name, ".csv")), colClasses = "factor")
best <- function(job, work) {
  once <- function(...) {
    start <- Sys.time()
    work()
    as.numeric(Sys.time() - start, units = "secs")
  }
  cat(job, min(sapply(1:7, once)), "\n")
}
tree <- function(rows) bn.fit(cextend(chow.liu(rows)), rows, method = "bayes")
tan <- function(rows) bn.fit(tree.bayes(rows, names(rows)[1]), rows, method = "bayes")

alarm <- load("alarm")
train <- load("train")
test <- load("test")
classifier <- tan(train)
density <- tree(train)
best("alarm", function() tree(alarm))
best("tan", function() tan(train))
best("predict", function() predict(classifier, test, prob = TRUE))
best("sample", function() rbn(density, 100000))
cat("version", as.character(packageVersion("bnlearn")), "\n")
