# MovieLens 1M: ratings with no header, separated by "::".
# Download ml-1m.zip from https://grouplens.org/datasets/movielens/ and unpack it into data beside this file.
# GroupLens (Harper and Konstan, 2015); not for commercial use.
name: ml-1m
home: .dinflow/ml-1m
events:
  path: data/ml-1m/ratings.dat
  separator: "::"
  columns: [user, movie, rating, time]
  user: user
  item: movie
  time: time
  label: rating >= 4
items:
  path: data/ml-1m/movies.dat
  separator: "::"
  encoding: latin-1
  columns: [movie, title, genres]
  id: movie
  category: genres
  category_separator: "|"
users:
  path: data/ml-1m/users.dat
  separator: "::"
  columns: [user, gender, age, occupation, zip]
  id: user
  features: {gender: category, age: category, occupation: category}
