module split

go 1.12
