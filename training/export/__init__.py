"""A trained model as a package that takes raw ids and needs no dinflow."""
