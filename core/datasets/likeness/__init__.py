"""Finding the pictures that show the same skin: copies of one photograph, and other photographs of its lesion.

`sketch` sums a picture up as a few binary codes. `index` finds codes that are nearly equal, `proposals` turns those
into a guess at how two pictures lie on each other, and `overlay` judges the guess by the pixels. `search` runs them.
"""
