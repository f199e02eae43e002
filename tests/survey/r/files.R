# Writes the small R and SAS files that test_formats.py reads. Run it in this folder.
library(haven)
view <- labelled(c(1, 1, 2, tagged_na("d"), tagged_na("i")),
  c(Favor = 1, Oppose = 2, "Don’t know" = tagged_na("d"), inapplicable = tagged_na("i")), label = "A view")
people <- data.frame(id = 1:5, town = c("Zürich", NA, "Lima", "Lima", "Lima"))
people$view <- view
people$size <- factor(c("small", "large", NA, "small", "Refused"), c("small", "medium", "large", "Refused"), ordered = TRUE)
people$ranged <- labelled_spss(c(1, 2, 7, 8, 1), c(Yes = 1, No = 2), na_range = c(7, 8))
saveRDS(people, "people.rds")
save(people, file = "people.rda", compress = "bzip2")
write_sas(data.frame(id = 1:3, age = c(30, NA, 50)), "people.sas7bdat")
