# MovieTweetings: film ratings out of 10, in files with no header and with zero-padded ids.
# Download the 100K snapshot from https://github.com/sidooms/MovieTweetings into
# data/movietweetings-100k beside this file. Dooms et al., 2013; MIT licence.
name: movietweetings
home: .dinflow/movietweetings
events:
  path: data/movietweetings-100k/ratings.dat*
  separator: "::"
  columns: [user, movie, rating, time]
  user: user
  item: movie
  time: time
  label: rating >= 8
items:
  path: data/movietweetings-100k/movies.dat
  separator: "::"
  columns: [movie, title, genres]
  id: movie
  category: genres
  category_separator: "|"
