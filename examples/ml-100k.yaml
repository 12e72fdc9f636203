# MovieLens 100K: ratings with no header, and a column for each genre, which the query makes one list.
# Download ml-100k.zip from https://grouplens.org/datasets/movielens/ and unpack it into data beside this file.
# GroupLens (Harper and Konstan, 2015); not for commercial use.
name: ml-100k
home: .dinflow/ml-100k
events:
  path: data/ml-100k/u.data
  separator: "\t"
  columns: [user, movie, rating, time]
  user: user
  item: movie
  time: time
  label: rating >= 4
items:
  path: data/ml-100k/u.item
  separator: "|"
  encoding: latin-1
  columns: [movie, title, released, video, link, g0, g1, g2, g3, g4, g5, g6, g7, g8, g9, g10, g11, g12, g13, g14,
    g15, g16, g17, g18]
  query: >
    SELECT movie, right(released, 4) AS year,
      array_compact(transform(
        array(g0, g1, g2, g3, g4, g5, g6, g7, g8, g9, g10, g11, g12, g13, g14, g15, g16, g17, g18),
        (flag, place) -> if(flag = '1', concat('genre ', place), NULL))) AS genres
    FROM raw
  id: movie
  category: genres
  features: {year: category}
users:
  path: data/ml-100k/u.user
  separator: "|"
  columns: [user, age, gender, occupation, zip]
  id: user
  features: {age: number, gender: category, occupation: category}
