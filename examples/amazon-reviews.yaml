# Amazon Reviews 2023, as JSON Lines: verified purchases as positives, so negatives are sampled.
# Download a category's reviews and metadata from https://amazon-reviews-2023.github.io into data/amazon-reviews
# beside this file, as reviews.jsonl.gz and meta.jsonl.gz. Hou et al., 2024; for research use.
# The 2018 edition calls the columns reviewerID, asin, unixReviewTime and verified.
name: amazon
home: .dinflow/amazon
events:
  path: data/amazon-reviews/reviews.jsonl*
  query: SELECT user_id, parent_asin, timestamp FROM raw WHERE verified_purchase = 'true'
  user: user_id
  item: parent_asin
  time: timestamp
items:
  path: data/amazon-reviews/meta.jsonl*
  # A list arrives as JSON text. Its last entry is the narrowest category.
  query: >
    SELECT parent_asin, store, try_cast(price AS double) AS price,
      coalesce(try_element_at(from_json(categories, 'array<string>'), -1), main_category) AS category
    FROM raw
  id: parent_asin
  category: category
  features: {store: category, price: number}
