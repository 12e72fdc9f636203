# Amazon Beauty: reviews as positives, timed to the day, so negatives are sampled.
# Download the 5-core Beauty reviews and their metadata (2014) from https://jmcauley.ucsd.edu/data/amazon/
# and write them to data/amazon-beauty beside this file as interactions.csv (user_id, item_id, time in
# epoch seconds) and items.csv (item_id, i_category). McAuley et al., 2015; for research use.
name: beauty
home: .dinflow/beauty
events:
  path: data/amazon-beauty/interactions.csv*
  user: user_id
  item: item_id
  time: time
items:
  path: data/amazon-beauty/items.csv
  id: item_id
  category: i_category
