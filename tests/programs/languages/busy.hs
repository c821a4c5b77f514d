busy_part :: Int -> Integer
busy_part count = sum [fromIntegral step * 3 `mod` 7 | step <- [1 .. count]]

main :: IO ()
main = print (sum (map busy_part [1 .. 7000]))
