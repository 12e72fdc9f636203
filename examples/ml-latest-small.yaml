# MovieLens: film ratings with genres, a few a day for 22 years.
# Download ml-latest-small.zip from https://grouplens.org/datasets/movielens/ and unpack it into data
# beside this file. GroupLens (Harper and Konstan, 2015); not for commercial use.
name: movielens
home: .dinflow/movielens
events:
  path: data/ml-latest-small/ratings.csv*
  user: userId
  item: movieId
  time: timestamp
  label: rating >= 4
items:
  path: data/ml-latest-small/movies.csv
  id: movieId
  category: genres
  category_separator: "|"
