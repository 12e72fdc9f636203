# MIND: news impressions, one line each, with the user's earlier clicks as "N1 N2" and the list shown as "N3-1 N4-0".
# Download MINDsmall_train.zip from https://msnews.github.io and unpack it into data/mind beside this file.
# Wu et al., ACL 2020; Microsoft Research License Terms.
name: mind
home: .dinflow/mind
events:
  path: data/mind/behaviors.tsv
  columns: [impression, user, time, history, shown]
  # The earlier clicks have no times, so they get some that keep their order and lie before the log.
  query: >
    SELECT impression, user, time, split(entry, '-')[0] AS news, split(entry, '-')[1] AS clicked, false AS earlier
    FROM raw LATERAL VIEW explode(split(shown, ' ')) AS entry
    UNION ALL
    SELECT DISTINCT NULL, user, date_format(timestamp '2019-11-08' + make_interval(0, 0, 0, 0, 0, 0, place),
      'M/d/yyyy h:mm:ss a'), news, '1', true
    FROM raw LATERAL VIEW posexplode(split(history, ' ')) AS place, news
  user: user
  item: news
  time: time
  time_format: "%m/%d/%Y %I:%M:%S %p"
  label: clicked
  request: impression
  history_only: earlier
items:
  path: data/mind/news.tsv
  columns: [news, category, subcategory, title, abstract, link, title_entities, abstract_entities]
  id: news
  category: subcategory
  features: {category: category}
