# Globo.com news: clicks only, in hourly files, so negatives are sampled.
# Download "News Portal User Interactions by Globo.com" from Kaggle and unpack clicks.zip into
# data/globo-news/clicks beside this file. Moreira et al., 2018; for research use.
name: globo
timezone: America/Sao_Paulo
home: .dinflow/globo
events:
  path: data/globo-news/clicks
  user: user_id
  item: click_article_id
  time: click_timestamp
  context: {click_deviceGroup: category, click_referrer_type: category}
# News is stale within days, and each click makes five samples.
training: {window_events: 250000}
