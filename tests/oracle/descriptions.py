"""A TB_TensorSpec as plain values, which can be compared."""

from library import Spec, sized


def quantization_of(spec):
    if not spec.quantization:
        return None
    given = spec.quantization.contents
    return {
        "scales": given.scales[: given.count],
        "zero_points": given.zero_points[: given.count],
        "axis": given.axis,
        "block_size": given.block_size,
    }


def sparsity_of(spec):
    """A dense level is its size, and a CSR level its segments and indices."""
    if not spec.sparsity:
        return None
    given = spec.sparsity.contents
    return {
        "traversal_order": given.traversal_order[: given.level_count],
        "block_map": given.block_map[: given.block_map_count],
        "levels": [
            (level.segments[: level.segment_count], level.indices[: level.index_count])
            if level.format
            else level.dense_size
            for level in given.levels[: given.level_count]
        ],
    }


def described(tb, spec):
    plain = (
        "name flags is_contiguous element_count byte_size device_type allocation_type scale"
        " zero_point string_capacity"
    )
    return {
        **{field: getattr(spec, field) for field in plain.split()},
        "dtype": tb.TypeName(spec.dtype).decode(),
        "shape": spec.dims[: spec.rank],
        "signature": spec.signature[: spec.rank] if spec.signature else None,
        "quantization": quantization_of(spec),
        "sparsity": sparsity_of(spec),
    }


def file_spec(tb, file, index):
    spec = sized(Spec)
    tb.GetFileTensorSpec(file, index, spec)
    return spec


def file_tensor(tb, file, index):
    """The tensor and its description, which must be what the file told beforehand."""
    told = file_spec(tb, file, index)
    tensor = tb.make(tb.FileTensorAt, file, index)
    description = described(tb, tb.spec(tensor))
    assert described(tb, told) == description, (described(tb, told), description)
    return tensor, description
