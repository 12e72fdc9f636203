# KuaiRand-Pure: short-video impressions with clicks, tags and user profiles.
# Download KuaiRand-Pure.tar.gz from https://kuairand.com and put the files of its data folder in
# data/kuairand-pure beside this file. Gao et al., CIKM 2022; CC BY-SA 4.0.
name: kuairand
timezone: Asia/Shanghai
home: .dinflow/kuairand
events:
  path: data/kuairand-pure/log_standard_*.csv*
  user: user_id
  item: video_id
  time: time_ms
  label: is_click
  # Play time, likes and the rest are outcomes of the impression, so they are not context.
  context: {tab: category}
items:
  path: data/kuairand-pure/video_features_basic_pure.csv*
  id: video_id
  category: tag
  category_separator: ","
  features: {video_duration: number}
users:
  path: data/kuairand-pure/user_features_pure.csv*
  id: user_id
  features: {user_active_degree: category, register_days: number}
