# Taobao's UserBehavior: page views, carts, favourites and purchases, with no header. The catalogue is in the log.
# Download UserBehavior.csv from Alibaba's Tianchi (data set 649) into data/taobao beside this file.
# Zhu et al., KDD 2018; for research use.
name: taobao
timezone: Asia/Shanghai
home: .dinflow/taobao
events:
  path: &log data/taobao/UserBehavior.csv*
  columns: &columns [user, item, category, behaviour, seconds]
  # Page views of the nine days that the log covers; a few rows have times far outside them.
  query: >
    SELECT user, item, seconds FROM raw
    WHERE behaviour = 'pv' AND to_date(timestamp_seconds(bigint(seconds))) BETWEEN '2017-11-25' AND '2017-12-03'
  user: user
  item: item
  time: seconds
items:
  path: *log
  columns: *columns
  query: SELECT item, sort_array(collect_set(category)) AS categories FROM raw GROUP BY item
  id: item
  category: categories
