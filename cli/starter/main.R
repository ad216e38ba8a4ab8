numbers <- scan(file("stdin"), quiet = TRUE)
a <- numbers[1]
b <- numbers[2]
writeLines(format(a + b, scientific = FALSE))
