# Makes a small clustered survey with synthetic answers, and the estimates that R gives for it.
# Run in this folder: Rscript reference.R   (needs survey, psych and polycor)
suppressMessages({library(survey); library(psych); library(polycor)})
set.seed(4)
n <- 360
d <- data.frame(id = 1:n, stratum = rep(1:12, each = 30), psu = rep(rep(1:3, each = 10), 12))
lean <- rnorm(36, sd = 0.4)[rep(1:36, each = 10)] + rnorm(n)
d$weight <- round(rgamma(n, 4, 4), 2) * (runif(n) > 0.03)
d$party <- cut(lean + rnorm(n, sd = 0.6), c(-Inf, -0.5, 0.5, Inf), labels = FALSE)
d$vote <- 1 + rbinom(n, 1, plogis(1.5 * lean))
scale <- c(1, 3, 4, 2)  # the codes of `view` in their order; 7 is off the scale
place <- function(x) ifelse(runif(n) < 0.06, 7, scale[cut(x, c(-Inf, -1, 0, 1.2, Inf), labels = FALSE)])
d$view <- place(lean + rnorm(n))
d$warmth <- round(pmin(pmax(50 + 15 * lean + rnorm(n, sd = 15), 0), 100))
d$view[sample(n, 15)] <- NA
s <- data.frame(p = round(plogis(1.2 * lean + rnorm(n, 0.4, 0.7)), 3), view = place(0.7 * lean + rnorm(n, 0.4, 0.6)),
                warmth = round(58 + 10 * lean + rnorm(n, sd = 6)))
s$view[sample(n, 10)] <- NA
write.csv(d, "human.csv", row.names = FALSE, na = "", quote = FALSE)
rows <- function(item, option, probability, value) data.frame(id = d$id, item, option, probability, value)
write.csv(rbind(rows("vote", 1, 1 - s$p, NA), rows("vote", 2, s$p, NA), rows("view", s$view, NA, NA),
                rows("warmth", NA, NA, s$warmth)), "synthetic.csv", row.names = FALSE, quote = FALSE)

d <- cbind(d, y = d$vote - 1, p = s$p, top = 1 * (s$p > 0.5), view2 = s$view, warmth2 = s$warmth,
           x = match(d$view, scale), x2 = match(s$view, scale))
plain <- svydesign(~psu, strata = ~stratum, weights = ~weight, data = d, nest = TRUE)
design <- as.svrepdesign(plain, type = "JKn", mse = TRUE)
out <- NULL
put <- function(source, metric, item, estimate, std_error, option = "", item2 = "", group = "", term = "", low = NA, high = NA)
  out <<- rbind(out, data.frame(source, metric, item, item2, option, group, term, estimate = as.numeric(estimate),
                                std_error = as.numeric(std_error), conf_low = low, conf_high = high))
add <- function(source, metric, item, rows, statistic, ...) {
  fit <- withReplicates(design, function(w, data) statistic(w * rows))
  put(source, metric, item, coef(fit), SE(fit), ...)
}
mean_of <- function(x, w) weighted.mean(x, w, na.rm = TRUE)
sd_of <- function(x, w) sqrt(cov.wt(cbind(x[!is.na(x)]), w[!is.na(x)], method = "ML")$cov[1])
cross <- function(a, b, w) xtabs(w ~ a + b)
v_of <- function(t) sqrt(suppressWarnings(chisq.test(t, correct = FALSE))$statistic / sum(t) / (min(dim(t)) - 1))
all <- rep(TRUE, n); both <- !is.na(d$view + d$view2)

for (party in 0:3) {
  part <- if (party) design[d$party == party & d$weight > 0, ] else design
  held <- rowSums(with(d[(d$party == party | !party) & d$weight > 0, ], table(stratum, psu)) > 0)
  fit <- svyciprop(~y, part, method = "xlogit", df = sum(pmin(held, 2)))  # three PSUs a stratum
  group <- if (party) paste0("party=", party) else ""
  put("human", "share", "vote", fit, SE(fit), "2", group = group, low = confint(fit)[1], high = confint(fit)[2])
  fit <- svymean(~I(p - y), part); put("synthetic", "share_diff", "vote", coef(fit), SE(fit), "2", group = group)
}
add("synthetic", "kappa", "vote", all, function(w) cohen.kappa(unclass(cross(d$y, d$top, w)))$kappa)
add("synthetic", "tetrachoric", "vote", all, function(w) tetrachoric(cross(d$y, d$top, w), correct = 0)$rho)
add("synthetic", "brier", "vote", all, function(w) mean_of((d$p - d$y)^2, w))
add("synthetic", "log_loss", "vote", all, function(w) -mean_of(dbinom(d$y, 1, d$p, log = TRUE), w))
right <- outer(d$p, d$p, ">") + outer(d$p, d$p, "==") / 2
add("synthetic", "auc", "vote", all, function(w) { pairs <- outer(w * d$y, w * (1 - d$y)); sum(pairs * right) / sum(pairs) })
add("synthetic", "polychoric", "view", both, function(w) polychor(cross(d$x, d$x2, w)))
add("synthetic", "kappa_weighted", "view", both, function(w) cohen.kappa(unclass(cross(d$x, d$x2, w)))$weighted.kappa)
add("synthetic", "agreement_collapsed", "view", both, function(w) mean_of((d$x > 2) == (d$x2 > 2), w))
for (item in c("view", "warmth")) {
  a <- if (item == "view") d$x else d$warmth; b <- if (item == "view") d$x2 else d$warmth2
  used <- if (item == "view") both else all
  add("human", "mean", item, used, function(w) mean_of(a, w))
  add("human", "mean_all", item, all, function(w) mean_of(a, w))
  add("synthetic", "mean_diff", item, used, function(w) mean_of(b, w) - mean_of(a, w))
  add("synthetic", "sd", item, used, function(w) sd_of(b, w))
  add("synthetic", "sd_ratio", item, used, function(w) sd_of(b, w) / sd_of(a, w))
  ok <- !is.na(a + b)
  add("synthetic", "correlation", item, used, function(w) cov.wt(cbind(a, b)[ok, ], w[ok], cor = TRUE)$cor[1, 2])
}
add("synthetic", "rmse", "warmth", all, function(w) sqrt(mean_of((d$warmth - d$warmth2)^2, w)))
add("human", "cramers_v", "vote", both, function(w) v_of(cross(d$y, d$view, w)), item2 = "view")
add("synthetic", "cramers_v_cross", "party", both, function(w) v_of(cross(d$party, d$view2, w)), item2 = "view")
add("synthetic", "cramers_v_diff", "party", both, item2 = "view",
    function(w) v_of(cross(d$party, d$view2, w)) - v_of(cross(d$party, d$view, w)))

regress <- function(source, item, formula, family, right, terms, option = "") {
  fit <- suppressWarnings(svyglm(formula, plain, family = family))
  put(source, "regression", item, coef(fit), SE(fit), option, right, term = c("(intercept)", terms))
}
terms <- c("party=2", "party=3", "warmth")
regress("human", "vote", y ~ factor(party) + warmth, quasibinomial(), "party + warmth", terms, "2")
regress("synthetic", "vote", p ~ factor(party) + warmth, quasibinomial(), "party + warmth", terms, "2")
terms <- c("party=2", "party=3", "vote=2", "party=2:vote=2", "party=3:vote=2")
fit <- svyglm(I(warmth2 - warmth) ~ factor(party) * factor(vote), plain)
put("synthetic", "regression_diff", "warmth", coef(fit), SE(fit), "", "party*vote", term = c("(intercept)", terms))
write.csv(out, "expected.csv", row.names = FALSE, na = "", quote = FALSE)

# Any set of replicate weights, read as each type. The test makes the same ones.
repweights <- outer(1:n, 1:8, function(i, r) 0.5 + (i * r + i %/% 7) %% 3 / 2) * d$weight
errors <- sapply(c(jk1 = "JK1", jk2 = "JK2", brr = "BRR", "fay:0.3" = "Fay", sdr = "successive-difference", bootstrap = "bootstrap"),
  function(type) unname(SE(svymean(~y, suppressWarnings(svrepdesign(data = d, repweights = repweights, weights = ~weight,
    type = type, rho = if (type == "Fay") 0.3, scale = if (type == "JK1") 7 / 8, combined.weights = TRUE, mse = TRUE))))))
write.csv(data.frame(type = names(errors), std_error = errors), "replicates.csv", row.names = FALSE, quote = FALSE)
