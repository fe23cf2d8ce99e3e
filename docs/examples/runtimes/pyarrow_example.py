"""Puts a batch of images in an Arrow table, and takes some of its rows back."""

import pyarrow as pa
import tensorbuf as tb

images = tb.zeros((8, 3, 4, 4), "uint8")
column = pa.array(images)
table = pa.table({"image": column, "label": range(8)})
print(column.type.extension_name, len(column), column.type.shape)
# arrow.fixed_shape_tensor 8 [3, 4, 4]

rows = tb.asarray(table[2:]["image"].chunk(0))
print(rows.shape, rows.readonly, rows.address == images[2].address)  # (6, 3, 4, 4) True True
